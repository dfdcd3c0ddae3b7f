import type { ScriptPlaces } from "../../core/config.ts";
import type { Tool, ToolSource } from "../../core/source.ts";
import { placesOf } from "../scripts/files.ts";

/** `codemode.save`, as a write like any other: policy, plans and the journal apply to it. */
export function saveTool(server: string, scripts: ScriptPlaces = { places: [] }): [Tool, ToolSource["call"]] {
  const tool: Tool = {
    server,
    name: "save",
    description: "Keep a script, to be called later as scripts.<name>(...).",
    inputSchema: {
      type: "object",
      properties: { name: { type: "string" }, source: { type: "string" } },
      required: ["name", "source"],
      additionalProperties: false,
    },
    effect: "write",
    parallel: false,
  };
  const call: ToolSource["call"] = async (_tool, args, { caller }) => {
    const { saveScript } = await import("../scripts/library.ts");
    const { name, source } = args as { name: string; source: string };
    return {
      content: [],
      structuredContent: { path: saveScript(placesOf(scripts, caller), name, source, caller) },
    };
  };
  return [tool, call];
}
