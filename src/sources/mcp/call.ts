import { isObject, type Json, type JsonObject, stringifyJson } from "../../platform/json.ts";
import type { ContentBlock, Tool, ToolResult } from "../../core/source.ts";
import type { Connection } from "./connection.ts";
import { paramHeaders } from "./http/param-headers.ts";
import type { RequestOptions } from "./peer.ts";
import { RESOURCE_TOOLS } from "./resources.ts";
import { followTask } from "./task.ts";

/**
 * How proxies and HTTP clients say that they passed a request on and heard nothing back. A bare "timeout" is not
 * enough, since a browser says that of an element that it never found.
 */
const UNANSWERED =
  /MCP error -32001|-32000: Connection closed|(?:request|read) timed out|timed out while waiting for response|deadline exceeded|gateway time-?out|socket hang up/i;

/** Sends one call. The reply is not checked against `outputSchema`, so a finished write never looks failed. */
export function sendCall(
  connection: Connection,
  tool: Tool,
  args: JsonObject,
  options: RequestOptions,
): Promise<ToolResult> {
  const resourceTool = tool.synthetic ? RESOURCE_TOOLS[tool.name] : undefined;
  if (resourceTool) return resourceTool.run(connection, args, options);
  const headers = connection.mirrorsParams ? paramHeaders(tool.inputSchema, args) : undefined;
  const params: JsonObject = { name: tool.name, arguments: args };
  if (tool.needsTask && !connection.peer.envelope) params.task = {};
  return connection.request("tools/call", params, { ...options, headers }).then((reply) => {
    const task = reply.resultType === "task" ? reply : params.task && reply.task;
    return isObject(task) ? followTask(connection, task, options).then(resultOf) : resultOf(reply);
  });
}

function resultOf({ content, structuredContent, isError, ...rest }: JsonObject): ToolResult {
  // A server that leaves out the envelope still has its data delivered.
  if (content === undefined && structuredContent === undefined) {
    const { _meta, resultType: _type, ...data } = rest;
    if (Object.keys(data).length > 0) structuredContent = data;
  }
  const blocks = content ?? [];
  const result: ToolResult = { content: Array.isArray(blocks) ? blocks.map(blockOf) : [blockOf(blocks)] };
  if (structuredContent !== undefined) result.structuredContent = structuredContent;
  if (isError === true || isError === "true") {
    result.isError = true;
    if (UNANSWERED.test(stringifyJson(blocks))) result.mayHaveRun = true;
  }
  return result;
}

function blockOf(block: Json): ContentBlock {
  if (isObject(block) && typeof block.type === "string") return block as ContentBlock;
  return { type: "text", text: typeof block === "string" ? block : stringifyJson(block) };
}
