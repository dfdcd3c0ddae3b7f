// What both ends of the `fs.*` methods know.

/** The working directory of scripts. */
export const WORKSPACE_FOLDER = "/workspace";

export type FileKind = "file" | "folder" | "link";

/** What the `fs.*` methods tell the sandbox of a file. */
export interface FileStats {
  kind: FileKind;
  /** Permission bits. */
  mode: number;
  size: number;
  modifiedMs: number;
  device: number;
  inode: number;
}

export interface OpenFlags {
  write?: boolean;
  append?: boolean;
  truncate?: boolean;
  create?: boolean;
  exclusive?: boolean;
  /** Permission bits for a new file. */
  mode?: number;
}

export interface Attributes {
  mode?: number;
  size?: number;
  modifiedMs?: number;
}

export type LockKind = "read" | "write" | "none";

/** A lock on the bytes from `start` up to `end`. Of the kind "none", it releases them. */
export interface FileLock {
  kind: LockKind;
  start: number;
  end: number;
  /** Whether it belongs to the open file, as `flock`'s does, and not to the process. */
  isOfFile: boolean;
}
