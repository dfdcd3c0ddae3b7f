import { join } from "node:path";
import { isObject, type JsonObject } from "../../core/json.ts";
import { readDocument, stringsAt, valueAt } from "../document.ts";
import { projectFolders } from "../project.ts";
import { type Host, inHome, joinOn, type Machine, thisMachine } from "./host.ts";

export const claudeCode: Host = {
  title: "Claude Code",
  serversKey: "mcpServers",
  variables: "braces",
  timeout: "milliseconds",
  projectFiles: [".mcp.json"],
  userFiles: (machine) => [stateFile(machine)],
  async overlay(_document, workspace) {
    const off = (await claudeCodeSettings(workspace)).flatMap((settings) => [
      ...stringsAt(settings, ["disabledMcpServers"]),
      ...stringsAt(settings, ["disabledMcpjsonServers"]),
    ]);
    return (server): JsonObject => (off.includes(server) ? { disabled: true } : {});
  },
};

/** Where `~/.claude.json` keeps what it knows of a folder. */
export function projectKeys(folder: string): string[] {
  return ["projects", process.platform === "win32" ? folder.replaceAll("\\", "/") : folder];
}

/** Every object in which Claude Code keeps approvals and permissions for a workspace. */
export async function claudeCodeSettings(workspace: string): Promise<JsonObject[]> {
  const machine = thisMachine();
  const folders = projectFolders(workspace);
  const files = [
    join(machine.env.CLAUDE_CONFIG_DIR || inHome(machine, ".claude"), "settings.json"),
    ...folders.flatMap((folder) =>
      ["settings.json", "settings.local.json"].map((name) => join(folder, ".claude", name)),
    ),
  ];
  // A broken one is for Claude Code to report, and Claude Code ignores it too.
  const [state, ...settings] = await Promise.all(
    [stateFile(machine), ...files].map((path) => readDocument(path).catch(() => undefined)),
  );
  return [
    ...folders.map((folder) => valueAt(state?.content, projectKeys(folder))),
    ...settings.map((document) => document?.content),
  ].filter(isObject);
}

function stateFile(machine: Machine): string {
  return joinOn(machine, machine.env.CLAUDE_CONFIG_DIR || machine.home, ".claude.json");
}
