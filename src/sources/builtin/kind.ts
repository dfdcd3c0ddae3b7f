import type { SourceKind } from "../kind.ts";
import type { Tool, ToolSource } from "../../core/source.ts";
import { FixedSource } from "../fixed-source.ts";
import { llmTool } from "./llm/tool.ts";
import { saveTool } from "./save.ts";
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
    open: (name) => ownSource(name, new Map([llmTool(name, llm), saveTool(name, scripts)])),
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

/** The functions of the `codemode` module that pass the gate. */
function ownSource(name: string, tools: Map<Tool, ToolSource["call"]>): ToolSource {
  const source = new FixedSource(name, "none", [...tools.keys()], (tool, ...rest) =>
    tools.get(tool)!(tool, ...rest),
  );
  return Object.assign(source, { role: "own" as const });
}
