import type { CodemodeError } from "./errors.ts";
import type { FileKind } from "./files.ts";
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
  /** The same folders, by their paths on the gateway's machine. */
  readonly hostFolders: Record<string, string>;
  /** A view for one sandbox, with open files and a record of changes of its own. */
  open(): WorkspaceView;
  /** Makes host files, or contents by name, readable in `/mnt/files`. Gives their paths there. */
  upload(files: string[] | Record<string, string | Uint8Array>): Promise<string[]>;
  close(): Promise<void>;
}

export interface WorkspaceView {
  readonly folders: string[];
  /** The `fs.*` methods, and `changes.submit`. */
  readonly service: Service;
  /** The same files, behind the same guards, for tools that run in the gateway. */
  readonly files: Files;
  /**
   * Why a guard or a limit last refused this run something. Python is told only an errno, so a reply
   * should quote it. `takeChanges` clears it.
   */
  readonly refusal: CodemodeError | undefined;
  /** Where `/workspace` is on the gateway's machine. Makes the folder. */
  hostPath(): string;
  /** A view for a worker, to be closed after it. What it writes counts as this view's run's. */
  narrow(grant: Grant): WorkspaceView;
  /** What was written since the last time. Starts the next run's disk quota. */
  takeChanges(): FileChange[];
  close(): void;
}

export interface Grant {
  write: boolean;
  /** Whether it sees the caller's files. */
  read: boolean;
  /** More host folders to serve read-only, by their path in the sandbox. */
  extraFolders?: Record<string, string>;
}

/** Paths are as a script writes them. A failure, a file too large to hold included, is an "os" or "limit" error. */
export interface Files {
  /** Follows links. */
  stat(path: string): { kind: FileKind; size: number };
  /** In order of name. */
  list(path: string): [name: string, kind: FileKind][];
  readFile(path: string): Uint8Array;
  /** Makes the folders that lead to it. */
  writeFile(path: string, content: Uint8Array): void;
  /** Writes a file of any size, piece by piece. */
  writePieces(path: string, pieces: Iterable<Uint8Array>): void;
  makeFolders(path: string): void;
  /** Removes a file or an empty folder. */
  remove(path: string): void;
}
