import type { Tool } from "../../core/source.ts";
import type { FileChange } from "../../core/workspace.ts";

const NAMES = { created: "create", modified: "change", deleted: "delete" };

/** What the ledger and the policy call a script's own change to a file. No script can call such a tool. */
export function fileTool(server: string, kind: FileChange["kind"]): Tool {
  return {
    server,
    name: NAMES[kind],
    description: "",
    inputSchema: { type: "object", properties: { path: { type: "string" } } },
    effect: kind === "created" ? "write" : "destructive",
    parallel: true,
  };
}

export function fileTools(server: string): Tool[] {
  return (["created", "modified", "deleted"] as const).map((kind) => fileTool(server, kind));
}
