// A file from which the gateway takes credentials is sealed: it shows in listings, and nothing in a sandbox can open it,
// by whichever name. Every file is opened through `OpenFile`, which asks here.
import type { Config } from "../../core/config.ts";
import { statsOf } from "../../platform/disk.ts";
import { remembered } from "../../platform/maps.ts";
import { pipFiles } from "../packages/pip-config.ts";
import type { FileInfo } from "./backend.ts";
import { fold } from "./host-paths.ts";
import { bothEnds, isSameFile } from "./protection.ts";

/** `hostPath` is the real path that a name stands for, and `info` describes what is there. */
export type Seal = (hostPath: string, info: FileInfo) => boolean;

/** pip's files are among them, since the URL of a private index holds its password. */
export const sealedFilesOf = remembered(({ secretFiles = [] }: Config): string[] => [
  ...secretFiles,
  ...pipFiles(process.env),
]);

/** Links are resolved once, when this is called, so that an ordinary file costs no look at the disk. */
export function sealOf(files: string[]): Seal {
  const names = new Set(files.flatMap(bothEnds).map(fold));
  const inodes = new Set(files.map((file) => statsOf(file)?.ino));
  return (hostPath, info) => {
    if (names.has(fold(hostPath))) return true;
    // A hard link, a bind mount and a short name on Windows all give a file another path.
    const mayBeOne = info.stats.nlink > 1 || inodes.has(info.stats.ino);
    return mayBeOne && files.some((file) => isSameFile(file, info));
  };
}
