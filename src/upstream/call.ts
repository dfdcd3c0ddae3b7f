import { isObject, type Json, type JsonObject, stringifyJson } from "../core/json.ts";
import type { ContentBlock, Tool, ToolResult } from "../core/source.ts";
import type { Connection } from "./connection.ts";
import { paramHeaders } from "./http/param-headers.ts";
import type { RequestOptions } from "./peer.ts";
import { RESOURCE_TOOLS } from "./resources.ts";

/** Sends one call. Its reply is not held to the tool's `outputSchema`: a finished write must not look failed. */
export function sendCall(
  connection: Connection,
  tool: Tool,
  args: JsonObject,
  options: RequestOptions,
): Promise<ToolResult> {
  const resourceTool = tool.synthetic ? RESOURCE_TOOLS[tool.name] : undefined;
  if (resourceTool) return resourceTool.run(connection, args, options);
  const sent = connection.mirrorsParams
    ? { ...options, headers: paramHeaders(tool.inputSchema, args) }
    : options;
  return connection.request("tools/call", { name: tool.name, arguments: args }, sent).then(resultOf);
}

function resultOf({ content, structuredContent, isError }: JsonObject): ToolResult {
  const blocks = content ?? [];
  const result: ToolResult = { content: Array.isArray(blocks) ? blocks.map(blockOf) : [blockOf(blocks)] };
  if (structuredContent !== undefined) result.structuredContent = structuredContent;
  if (isError === true) result.isError = true;
  return result;
}

function blockOf(block: Json): ContentBlock {
  if (isBlock(block)) return block;
  return { type: "text", text: typeof block === "string" ? block : stringifyJson(block) };
}

function isBlock(value: Json): value is ContentBlock {
  return isObject(value) && typeof value.type === "string";
}
