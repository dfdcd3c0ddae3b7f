import { type Dirent, readdirSync, type Stats } from "node:fs";
import type { FileKind } from "../core/files.ts";

export interface Entry {
  /** Where its content is now. */
  hostPath: string;
  stats: Stats;
}

/** What stands behind a mount. Its paths are relative, lead through no link, and have passed the guards. */
export interface Store {
  /** The host path that `path` stands for. */
  realPath(path: string): string;
  find(path: string): Entry | undefined;
  list(path: string): Map<string, FileKind>;
}

export interface WritableStore extends Store {
  /** Whether writes wait for the user's review. */
  readonly isOverlay: boolean;
  /** The bytes that must be copied before the file at `path` can be changed or moved. */
  copyBytes(path: string): number;
  /** Lets `change` make or alter the entry, at the host path that it is given. */
  edit<T>(path: string, content: "keep" | "drop", change: (hostPath: string) => T): T;
  /** Called within `edit` for a file that stays open. What it gives is called once the file is closed. */
  hold?(path: string, inode: number): (wasChanged: boolean) => void;
  /** Removes a file, a link or an empty folder. */
  remove(path: string): void;
  rename(from: string, to: string): void;
}

/** FIFOs, sockets and devices count as files here, and are refused when opened. */
export function kindOf(entry: Stats | Dirent): FileKind {
  if (entry.isSymbolicLink()) return "link";
  return entry.isDirectory() ? "folder" : "file";
}

export function listFolder(hostPath: string): Map<string, FileKind> {
  return new Map(readdirSync(hostPath, { withFileTypes: true }).map((entry) => [entry.name, kindOf(entry)]));
}
