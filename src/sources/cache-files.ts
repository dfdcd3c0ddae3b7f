// Keeps the folders in which sources cache their tools from growing without end.
import { rmSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../platform/atomic-file.ts";
import { listFolder, statsOf } from "../platform/disk.ts";
import { MB } from "../core/limits.ts";

/** Each new token or release leaves a file behind. It goes once it is unused for this long, or the folder is full. */
const KEEP_MS = 30 * 24 * 60 * 60 * 1000;
const FOLDER_BYTES = 256 * MB;

export function writeCached(path: string, text: string): void {
  writeFileAtomic(path, text);
  prune(dirname(path));
}

export function markUsed(path: string): void {
  try {
    utimesSync(path, new Date(), new Date());
  } catch {
    // The file is missing, or the cache is read-only.
  }
}

function prune(folder: string): void {
  const files = listFolder(folder).map((name) => {
    const { size = 0, mtimeMs = 0 } = statsOf(join(folder, name)) ?? {};
    return { name, size, mtimeMs };
  });
  let bytes = 0;
  for (const { name, size, mtimeMs } of files.toSorted((a, b) => b.mtimeMs - a.mtimeMs)) {
    bytes += size;
    if (bytes > FOLDER_BYTES || Date.now() - mtimeMs > KEEP_MS) rmSync(join(folder, name), { force: true });
  }
}
