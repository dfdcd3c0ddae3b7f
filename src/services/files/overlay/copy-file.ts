import { constants, copyFileSync, readlinkSync, symlinkSync, utimesSync } from "node:fs";
import { refusal } from "../errors.ts";
import type { FileInfo } from "../backend.ts";

/** Copies a file with its mode and time, or a link as a link, to a path where nothing is. */
export function copyFileOrLink({ hostPath, stats }: FileInfo, to: string): void {
  if (stats.isSymbolicLink()) return symlinkSync(readlinkSync(hostPath), to);
  if (!stats.isFile()) throw refusal("EPERM", "An overlay cannot hold a pipe, socket or device.");
  copyFileSync(hostPath, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  utimesSync(to, stats.atime, stats.mtime);
}
