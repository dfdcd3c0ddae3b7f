import type { ScriptPlaces } from "../../core/config.ts";
import type { OwnTool } from "../fixed-source.ts";
import { placesOf } from "../scripts/files.ts";

/** `codemode.save`, as a write like any other: policy, plans and the journal apply to it. */
export function saveTool(scripts: ScriptPlaces = { places: [] }): OwnTool {
  return {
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
    async call(_tool, args, { caller }) {
      const { saveScript } = await import("../scripts/library.ts");
      const { name, source } = args as { name: string; source: string };
      const path = saveScript(placesOf(scripts, caller), name, source, caller);
      return { content: [], structuredContent: { path } };
    },
  };
}
