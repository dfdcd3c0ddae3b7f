import { realpathSync, statSync } from "node:fs";
import { causedBy, CodemodeError } from "../../core/errors.ts";
import { errnoOf } from "../../platform/errors.ts";
import type { Sandbox, ScriptEnd, Service } from "../../core/sandbox.ts";
import type { EntrypointTool } from "../../core/settings.ts";
import type { WorkspaceView } from "../../core/workspace.ts";

export const NET_CAPABILITY = {
  name: 'the tool\'s "net" capability',
  closed: "This tool has no network access",
};

export interface Entrypoint extends Omit<EntrypointTool, "entrypoint"> {
  /** The tool's name. */
  name: string;
  file: string;
  /** The function or export. */
  target: string;
}

/** What a worker is for, and all that it may do. */
export interface Order {
  /** The module's real path. The worker can read the folder that it is in. */
  path: string;
  capabilities: EntrypointTool["capabilities"];
  /** The calling run's files. Reading a schema has no caller. */
  view?: WorkspaceView;
}

/** A confined process. It runs one task and is then killed, unless its tool is `warm`. */
export interface Worker {
  sandbox: Sandbox;
  service: Service;
  /** The module and the workspace, as the process sees them. */
  file: string;
  workspace: string;
  /** Brings what it wrote into the workspace, and rejects if a guard refuses that. */
  finish?(end: ScriptEnd | undefined): Promise<void>;
  /** Kills it. It is called when its task has ended, however it did. */
  close(): Promise<void>;
}

/** The module's real path, with links resolved. */
export function moduleOf({ file }: Entrypoint): string {
  let path: string;
  try {
    path = realpathSync.native(file);
  } catch (error) {
    const reason = errnoOf(error) === "ENOENT" ? "does not exist" : `cannot be read (${errnoOf(error)})`;
    throw causedBy(error, "config", `${file} ${reason}. Correct the path in its entrypoint.`);
  }
  if (statSync(path).isFile() && /\.(py|m?[jt]s)$/.test(path)) return path;
  throw new CodemodeError("config", `${file} is not a module. Name a .py, .ts, .mts, .js or .mjs file.`);
}
