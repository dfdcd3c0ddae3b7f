import type { Sandbox, Service } from "../../core/sandbox.ts";
import type { EntrypointTool } from "../../core/settings.ts";
import type { WorkspaceView } from "../../core/workspace.ts";

/** What a worker is for, and all that it may do. */
export interface Order {
  /** The module's host path. */
  path: string;
  capabilities: EntrypointTool["capabilities"];
  /** The calling run's files. Reading a schema has no caller. */
  view?: WorkspaceView;
}

/** A confined process that has met no tool yet, and will meet only one. */
export interface Worker {
  sandbox: Sandbox;
  service: Service;
  /** The module and the workspace, as the process sees them. */
  file: string;
  workspace: string;
  /** Called when its task has ended, however it did. */
  release(): void;
}
