import type { Sandbox, ScriptEnd, Service } from "../../core/sandbox.ts";
import type { EntrypointTool } from "../../core/settings.ts";
import type { WorkspaceView } from "../../core/workspace.ts";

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
  /** Called when its task has ended, however it did. */
  release(): void;
}
