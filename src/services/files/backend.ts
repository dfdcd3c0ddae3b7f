import { type Dirent, lstatSync, readdirSync, rmdirSync, type Stats, unlinkSync } from "node:fs";
import { join } from "node:path";
import { errnoOf } from "../../platform/errors.ts";
import type { FileKind } from "../../core/files.ts";

export interface FileInfo {
  /** Where its content is now. */
  hostPath: string;
  stats: Stats;
}

/** Holds a mount's files. Its paths are relative, lead through no link, and have passed the guards. */
export interface Backend {
  /** The host path that `path` stands for. */
  realPath(path: string): string;
  find(path: string): FileInfo | undefined;
  list(path: string): Map<string, FileKind>;
}

export interface WritableBackend extends Backend {
  /** Whether writes wait for the user's review. */
  readonly isOverlay: boolean;
  /** The bytes that must be copied before the file at `path` can be changed or moved. */
  copyBytes(path: string): number;
  /** Lets `change` make or alter the file or folder, at the host path that it is given. */
  edit<T>(path: string, content: "keep" | "drop", change: (hostPath: string) => T): T;
  /** Called within `edit` for a file that stays open. The function that it returns is called once the file is closed. */
  hold?(path: string, inode: bigint): (wasChanged: boolean) => void;
  /** Removes a file, a link or an empty folder. */
  remove(path: string): void;
  rename(from: string, to: string): void;
}

/** Describes what is at `hostPath`, if anything. A link is described as itself. */
export function infoAt(hostPath: string): FileInfo | undefined {
  try {
    const stats = lstatSync(hostPath, { throwIfNoEntry: false });
    return stats && { hostPath, stats };
  } catch (error) {
    if (errnoOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** NTFS has ids of 64 bits, and two of those can round to the same double. */
export function inodeOf({ hostPath, stats }: FileInfo): bigint {
  return Number.isSafeInteger(stats.ino) ? BigInt(stats.ino) : lstatSync(hostPath, { bigint: true }).ino;
}

/** FIFOs, sockets and devices count as files here, and are refused when opened. */
export function kindOf(item: Stats | Dirent): FileKind {
  if (item.isSymbolicLink()) return "link";
  return item.isDirectory() ? "folder" : "file";
}

/** Windows lists every reparse point as a link, OneDrive's files and folders too. Only `lstat` tells them apart. */
export function listFolder(hostPath: string): Map<string, FileKind> {
  const exact = (item: Dirent): Stats | Dirent =>
    (item.isSymbolicLink() && infoAt(join(hostPath, item.name))?.stats) || item;
  return new Map(
    readdirSync(hostPath, { withFileTypes: true }).map((item) => [item.name, kindOf(exact(item))]),
  );
}

/** Removes a file, a link or an empty folder. */
export function removeOne(hostPath: string): void {
  if (lstatSync(hostPath).isDirectory()) rmdirSync(hostPath);
  else unlinkSync(hostPath);
}
