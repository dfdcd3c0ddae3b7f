// Puts a snapshot of Python's memory into the package, so that the first start after an install need not make one.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { messageOf } from "../src/platform/errors.ts";
import { DEFAULT_LIMITS } from "../src/core/limits.ts";
import { ensureSnapshot, shippedSnapshot } from "../src/sandbox/snapshot.ts";

export async function buildSnapshot(): Promise<void> {
  try {
    const shipped = shippedSnapshot();
    // Most builds change no Python, and find the last one here.
    const kept = resolve("node_modules/.cache/snapshots", basename(shipped, ".gz"));
    await ensureSnapshot(
      kept,
      { memoryLimit: DEFAULT_LIMITS.memoryLimit },
      new AbortController().signal,
      false,
    );
    writeFileSync(shipped, gzipSync(readFileSync(kept)));
  } catch (error) {
    console.warn(`The package gets no snapshot, so its first start will make one. ${messageOf(error)}`);
  }
}
