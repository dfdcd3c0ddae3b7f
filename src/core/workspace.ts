import type { CodemodeError } from "./errors.ts";
import type { FileKind } from "./files.ts";
import type { Service } from "./sandbox.ts";
import type { JsonObject } from "../platform/json.ts";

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
  /** Starts a run. What the last one returned must have ended. */
  begin(attempt: Try): TryFiles;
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
  /** Reads from a file of any size. It gives fewer bytes only at the file's end. */
  readPart(path: string, position: number, maxBytes: number): Uint8Array;
  /** Makes the folders that lead to it. */
  writeFile(path: string, content: Uint8Array): void;
  /** Writes a file of any size, piece by piece. */
  writePieces(path: string, pieces: Iterable<Uint8Array>): void;
  makeFolders(path: string): void;
  /** Removes a file or an empty folder. */
  remove(path: string): void;
}

/** One run of a job: the first, or a retry. */
export interface Try {
  job: string;
  /** How long a job that has not succeeded can be retried. */
  keepMs: number;
  /** Either holds the changes. A plan leaves overlays alone, since they have a review of their own. */
  mode?: "plan" | "dry";
  /** Whether the server runs on this machine, where it may know the user's folders by any name. */
  isLocal?: (server: string) => boolean;
  retry?: { isSameScript: boolean; progress(): Progress };
  /** Hears of each change to a file in the user's own folders, as it reaches them. */
  onChange?(path: string, kind: FileChange["kind"]): void;
  /** Hears of a change in the default workspace or an overlay, unless it only makes a new file whole. */
  onUnlistedChange?(path: string): void;
  /** Hears of each top folder that the try changes, or whose files a finished call has named. */
  onUse?: (folder: string) => void;
}

/** What a retry's calls have shown so far: that it does the finished part again, or that it has left that out. */
export type Progress = "repeats" | "moved on" | "unclear";

/** What one try does to the files. A retry of the same script starts with a hold that shows them as the job found them. */
export interface TryFiles {
  /** Whether a change is being held. */
  readonly hasHeld: boolean;
  /** How many changes it has held so far. */
  readonly changeCount: number;
  /** In the order in which to apply them. */
  held(): HeldChange[];
  /** Drops what was held and not applied. Further changes are made in place, until `hold`. */
  release(): void;
  hold(): void;
  /** The files that a call's arguments name, as they are now. Undefined for a call that has nothing to do with files. */
  ofCall(tool: FileUse, args: JsonObject): CallFiles | undefined;
  /** Why the files that call `id` wrote cannot be put back as it left them. */
  cannotRestore(id: number): string | undefined;
  restore(id: number): void;
  /** Drops what is still held. Gives the notes for the reply. */
  end(hasSucceeded: boolean): string[];
}

/** What a tool has to do with a script's files. */
export interface FileUse {
  server: string;
  effect: string;
  /** Set where a call may read or write the script's own files. */
  usesFiles?: boolean;
  /** Set where it opens them by itself, as a JavaScript tool does, and so sees no change that a plan holds. */
  opensHostFiles?: boolean;
  /** The argument that names a file which a call only writes. What that file held before plays no part in the call. */
  outputArgument?: string;
}

export interface HeldChange {
  path: string;
  kind: FileChange["kind"];
  isFolder: boolean;
  /** The file's new size. */
  bytes: number | undefined;
  /** Whether it is in `outputDir` or a mount, and not in the default workspace. */
  isUsers: boolean;
  /** The `changeCount` from which on the script saw it. */
  since: number;
  /** The same for the same change to the same file. */
  digest(): string;
  /** A digest of what the file holds before and after the change, where it holds anything. */
  contents(): { before?: string; after?: string };
  /** The lines of a plan's `Diff`. A file that is not text has no hunks. */
  diff(): Promise<string[]>;
  /** Throws if someone else has changed the real file since the script did. */
  check(): void;
  apply(): void;
}

/** By path. A file that does not exist has none. */
export type Digests = Record<string, string>;

export interface CallFiles {
  /** The paths that it names, whether or not a file is there. */
  paths: string[];
  digests: Digests;
  /** The same, but for files that still are as an earlier try's calls left them: those count as they were before. */
  asFound: Digests;
  /** Whether a file that it names has a change that is being held. */
  isHeld: boolean;
  /** A file that differs from `earlier`, unless a call of this try made it so. */
  changedSince(earlier: CallFiles): string | undefined;
  /** Call it before a write is sent. Keeps what its server may overwrite, for a retry. */
  prepare(): void;
  /** Keeps what the call has written, for `restore`. */
  keep(id: number): void;
}
