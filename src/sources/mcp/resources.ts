import { isObject, type JsonObject, listOf } from "../../platform/json.ts";
import type { ContentBlock, Tool, ToolResult } from "../../core/source.ts";
import type { Connection } from "./connection.ts";
import type { RequestOptions } from "./peer.ts";

interface ResourceTool extends Pick<Tool, "description" | "inputSchema"> {
  run(connection: Connection, args: JsonObject, options: RequestOptions): Promise<ToolResult>;
}

/** The tools through which a script reaches a server's resources. */
export const RESOURCE_TOOLS: Record<string, ResourceTool> = {
  list_resources: listTool(
    "resources/list",
    "resources",
    "List this server's resources: a list of {uri, name, description, mimeType}.",
  ),
  list_resource_templates: listTool(
    "resources/templates/list",
    "resourceTemplates",
    "List this server's resource templates: a list of {uriTemplate, name, description}. " +
      "Fill one in and pass it to read_resource.",
  ),
  read_resource: {
    description: "Read one of this server's resources by its URI. Binary content is in the result's .bytes.",
    inputSchema: {
      type: "object",
      properties: { uri: { type: "string", description: "From list_resources, or a filled-in template." } },
      required: ["uri"],
      additionalProperties: false,
    },
    async run(connection, args, options) {
      const { contents } = await connection.request("resources/read", args, options);
      return { content: listOf(contents).filter(isObject).map(blockOf) };
    },
  },
};

/** A text resource becomes a text block, so that a script gets its JSON parsed, as with any tool. */
function blockOf(resource: JsonObject): ContentBlock {
  return typeof resource.text === "string" ? { ...resource, type: "text" } : { type: "resource", resource };
}

function listTool(method: string, key: string, description: string): ResourceTool {
  return {
    description,
    inputSchema: { type: "object", properties: {}, additionalProperties: false },
    run: async (connection, _args, options) => ({
      content: [],
      structuredContent: await connection.list(method, key, options),
    }),
  };
}
