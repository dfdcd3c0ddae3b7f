import { createHash } from "node:crypto";
import { closeSync, openSync, readlinkSync, readSync } from "node:fs";
import { MB } from "../../../core/limits.ts";
import type { FileInfo } from "../backend.ts";

/** Equal for two files of one kind, mode and content. Times play no part: a checkout changes them. */
export function fingerprint(info: FileInfo | undefined): string | undefined {
  if (!info) return undefined;
  const { stats, hostPath } = info;
  if (stats.isDirectory()) return "folder";
  if (stats.isSymbolicLink()) return `link:${readlinkSync(hostPath)}`;
  return stats.isFile() ? `file:${(stats.mode & 0o777).toString(8)}:${hashFile(info)}` : "special";
}

export function hashFile({ hostPath, stats }: FileInfo): string {
  const hash = createHash("sha256");
  const chunk = Buffer.allocUnsafe(Math.min(stats.size + 1, MB));
  const descriptor = openSync(hostPath, "r");
  try {
    for (let size; (size = readSync(descriptor, chunk)) > 0;) hash.update(chunk.subarray(0, size));
  } finally {
    closeSync(descriptor);
  }
  return hash.digest("hex");
}
