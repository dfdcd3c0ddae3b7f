import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { attempt, errnoOf } from "./errors.ts";
import { isObject, type JsonObject, parseExactJson } from "./json.ts";

/** The pauses double up to this, so they take about two seconds in all. */
const LONGEST_PAUSE_MS = 1024;

/** Readers see the old content or the new, even after a crash. The file is private unless `mode` says more. */
export function writeFileAtomic(path: string, content: string | Uint8Array, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceWithDraft(path, `${path}.${randomUUID().slice(0, 8)}.tmp`, (draft) => {
    writeFileSync(draft, content, { flag: "wx", mode: 0o600, flush: true });
    chmodSync(draft, mode);
  });
}

/** Has `make` create `draft`, and renames that to `path`. A failure leaves no draft behind. */
export function replaceWithDraft(path: string, draft: string, make: (draft: string) => void): void {
  try {
    make(draft);
    renameOver(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** Windows refuses while another process has the file open, as a virus scanner or an editor does for a moment. */
function renameOver(draft: string, path: string): void {
  for (let pauseMs = 1; ; pauseMs *= 2) {
    try {
      return renameSync(draft, path);
    } catch (error) {
      const isHeld =
        process.platform === "win32" && ["EPERM", "EACCES", "EBUSY"].includes(errnoOf(error) ?? "");
      if (!isHeld || pauseMs > LONGEST_PAUSE_MS) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    }
  }
}

/** The object that a JSON file holds, or undefined if the file is missing or damaged. */
export function readRecord(path: string): JsonObject | undefined {
  const value = attempt(() => parseExactJson(readFileSync(path, "utf8")));
  return isObject(value) ? value : undefined;
}
