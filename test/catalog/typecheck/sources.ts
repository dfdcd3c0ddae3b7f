import { toTool } from "../../../bench/data.ts";
import { bindingsOf } from "../../../src/catalog/discovery/directory.ts";
import type { JsonObject } from "../../../src/platform/json.ts";
import type { Tool, ToolSource } from "../../../src/core/source.ts";

export const text = { type: "string" };
export const integer = { type: "integer" };

export function object(properties: JsonObject, required: string[] = []): JsonObject {
  return { type: "object", properties, required };
}

export function tool(name: string, inputSchema: JsonObject = object({}), more: Partial<Tool> = {}): Tool {
  return { ...toTool("", { name, inputSchema }), ...more };
}

/** A source that only lists: a type check calls nothing. */
export function source(name: string, tools: Tool[], more: Partial<ToolSource> = {}): ToolSource {
  const listing = { tools: tools.map((one) => ({ ...one, server: name })), prompts: [], cached: false };
  return {
    name,
    exposure: "object",
    status: () => ({ state: "idle" }),
    listing: () => listing,
    load: async () => listing,
    call: () => Promise.reject(new Error("A type check called a tool.")),
    close: async () => {},
    ...more,
  };
}

export function reachable(sources: ToolSource[]) {
  return {
    sources,
    get bindings() {
      return bindingsOf(sources);
    },
  };
}
