import { CodemodeError } from "../core/errors.ts";
import type { Tool, ToolSource } from "../core/source.ts";

/** A tool with the code that answers it. */
export type OwnTool = Omit<Tool, "server"> & Pick<ToolSource, "call">;

/** A source that lives in the gateway: its tools are known from the start, and there is nothing to close. */
export function fixedSource(name: string, exposure: ToolSource["exposure"], own: OwnTool[]): ToolSource {
  const tools = own.map(({ call: _call, ...tool }) => ({ server: name, ...tool }));
  const listing = { tools, prompts: [], cached: false };
  const calls = new Map(own.map((tool) => [tool.name, tool.call]));
  return {
    name,
    exposure,
    status: () => ({ state: "ready", startMs: 0 }),
    listing: () => listing,
    load: async () => listing,
    async call(tool, args, context) {
      const call = calls.get(tool.name);
      if (!call) throw new CodemodeError("name", `${name} has no tool "${tool.name}".`);
      return call(tool, args, context);
    },
    close: async () => {},
  };
}
