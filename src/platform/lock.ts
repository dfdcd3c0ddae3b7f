// The lock between processes. A process that wants it first leaves a mark, an empty file named
// `<name>.<pid>.<start time>.<random>`, and then looks for other marks. Of two processes that do so at
// once, at least one sees the other and backs off. No mark's name is ever used twice, so removing the
// mark of a dead process can never release the lock of a living one.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errnoOf } from "./errors.ts";

const MAX_RETRY_MS = 50;
/** After this long, `withLock` assumes that the holder hangs, or that another process has its id. */
const LOCK_LIFETIME_MS = 120_000;
/** The start time tells our marks from those of an earlier process that had our id. */
export const OWNER = `${process.pid}.${Math.round(performance.timeOrigin)}`;

/** Runs `work` while nobody else holds the lock named `path`. Waiting keeps the process running. */
export async function withLock<T>(
  path: string,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
): Promise<T> {
  for (; ; await backOff(signal)) {
    const unmark = leaveMark(path);
    try {
      if (countMarks(path, LOCK_LIFETIME_MS) === 1) return await work();
    } finally {
      unmark();
    }
  }
}

/** The wait is random, so that two processes that saw each other's marks do not meet again. */
export function backOff(signal: AbortSignal | undefined): Promise<void> {
  return sleep(Math.random() * MAX_RETRY_MS, undefined, { signal });
}

/** Returns a function that removes the mark. */
export function leaveMark(path: string): () => void {
  const mark = `${path}.${OWNER}.${randomUUID()}`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(mark, "");
  return () => rmSync(mark, { force: true });
}

/** Counts the marks of living processes, ours included, and removes the others. */
export function countMarks(path: string, lifetimeMs = Infinity): number {
  const prefix = `${basename(path)}.`;
  return readdirSync(dirname(path)).filter((name) => {
    if (!name.startsWith(prefix)) return false;
    const owner = name.slice(prefix.length);
    if (owner.startsWith(`${OWNER}.`)) return true;
    const mark = join(dirname(path), name);
    const ageMs = Date.now() - (statSync(mark, { throwIfNoEntry: false })?.mtimeMs ?? 0);
    const pid = Number.parseInt(owner, 10);
    if (ageMs < Math.min(lifetimeMs, uptime() * 1000) && pid !== process.pid && isAlive(pid)) return true;
    rmSync(mark, { force: true });
    return false;
  }).length;
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) === "EPERM";
  }
}
