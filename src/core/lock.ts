import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { errnoOf } from "./errors.ts";

const RETRY_MS = 50;
/** For a holder that hangs, or whose process id has gone to another. */
const LOCK_LIFETIME_MS = 120_000;

/** Runs `work` while no other process does. It saves work and no more: rarely, two may both get through. */
export async function withLock(path: string, signal: AbortSignal, work: () => Promise<void>): Promise<void> {
  while (!tryLock(path)) {
    if (isStale(path)) rmSync(path, { force: true });
    await sleep(RETRY_MS, undefined, { signal, ref: false });
  }
  try {
    await work();
  } finally {
    rmSync(path, { force: true });
  }
}

function tryLock(path: string): boolean {
  try {
    writeFileSync(path, String(process.pid), { flag: "wx" });
    return true;
  } catch (error) {
    if (errnoOf(error) === "EEXIST") return false;
    throw error;
  }
}

function isStale(path: string): boolean {
  try {
    const holder = Number(readFileSync(path, "utf8"));
    if (holder > 0) process.kill(holder, 0);
    return Math.abs(Date.now() - statSync(path).mtimeMs) > LOCK_LIFETIME_MS;
  } catch (error) {
    return errnoOf(error) === "ESRCH";
  }
}
