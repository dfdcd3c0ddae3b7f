import type { SourceKind } from "../kind.ts";
import { fixedSource } from "../fixed-source.ts";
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
    open: (name) => ({ ...fixedSource(name, "none", [llmTool(llm), saveTool(scripts)]), role: "own" }),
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
