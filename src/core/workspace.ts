import type { Service } from "./sandbox.ts";

export interface FileChange {
  /** As the script sees it. */
  path: string;
  /** Where its content is on the gateway's machine. */
  hostPath: string;
  kind: "created" | "modified" | "deleted";
  /** Held in an overlay until the user accepts it. */
  pending: boolean;
  bytes: number;
}

/** One caller's files: `/workspace`, the mounts and the uploads. */
export interface Workspace {
  /** The top folders, as a script sees them. */
  readonly folders: string[];
  /** A view for one sandbox, with open files and a record of changes of its own. */
  open(): WorkspaceView;
  /** Makes host files, or contents by name, readable in `/mnt/files`. Gives their paths there. */
  upload(files: string[] | Record<string, string | Uint8Array>): Promise<string[]>;
  close(): Promise<void>;
}

export interface WorkspaceView {
  /** The `fs.*` methods, and `changes.submit`. */
  readonly service: Service;
  /** What was written since the last time. Starts the next run's disk quota. */
  takeChanges(): FileChange[];
  close(): void;
}
