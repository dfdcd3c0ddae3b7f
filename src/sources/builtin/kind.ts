import type { ScriptPlaces } from "../../core/config.ts";
import type { ToolSource } from "../../core/source.ts";
import { withHealth } from "../health/last-use.ts";
import type { SourceContext, SourceKind } from "../kind.ts";
import { fixedSource, type OwnTool } from "../fixed-source.ts";
import { llmTool } from "./llm/client.ts";
import { placesOf } from "../scripts/files.ts";
import { netSource } from "./net.ts";
import { workspaceTools } from "./workspace/tools.ts";

export const builtInKind: SourceKind = ({
  scripts,
  settings: { llm, mounts, outputDir, allowNet, maxResultSize },
}) => [
  {
    name: "codemode",
    yieldsName: true,
    builtFrom: [llm, scripts],
    open(name, context) {
      const open = (own: SourceContext): ToolSource => ({
        ...fixedSource(name, "none", [llmTool(llm, own), saveTool(scripts)]),
        role: "own",
      });
      return llm ? withHealth(context, open, llm) : open(context);
    },
  },
  {
    name: "net",
    yieldsName: true,
    builtFrom: [allowNet, maxResultSize],
    open: (name) => netSource(name, { allowNet, maxResultSize }),
  },
  ...(mounts.length > 0 || outputDir !== undefined
    ? [{ name: "workspace", yieldsName: true, builtFrom: null, open: workspaceTools }]
    : []),
];

/** `codemode.save`, as a write like any other: policy, plans and the journal apply to it. */
function saveTool(scripts: ScriptPlaces = { places: [] }): OwnTool {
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
