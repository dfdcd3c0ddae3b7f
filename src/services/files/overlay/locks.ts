import { join } from "node:path";
import { CodemodeError } from "../../../core/errors.ts";
import { backOff, countMarks, leaveMark } from "../../../platform/lock.ts";
import { type FileInfo, inodeOf } from "../backend.ts";

/** Keeps gateways and `codemode changes` from using an overlay at the same time. No method waits. */
export interface Locks {
  /** Runs one file operation, unless a review is under way. Several writers may run at once. */
  write<T>(action: () => T): T;
  /** Runs `action`, unless a write or another review is under way. */
  review<T>(action: () => T): T;
  /** Marks a file as open for writing. Returns a function that removes the mark. */
  holdOpen(inode: bigint): () => void;
  isOpen(copy: FileInfo | undefined): boolean;
}

export function locksIn(folder: string): Locks {
  const count = (kind: string): number => countMarks(join(folder, kind));

  function run<T>(kind: string, isTaken: () => boolean, action: () => T): T {
    const unmark = leaveMark(join(folder, kind));
    try {
      if (!isTaken()) return action();
    } finally {
      unmark();
    }
    const message = "Another codemode process is at work on this overlay. Try again in a moment.";
    throw new CodemodeError("os", message, { errno: "EBUSY", refused: true, locked: true });
  }

  return {
    write: (action) => run("write", () => count("review") > 0, action),
    review: (action) => run("review", () => count("write") > 0 || count("review") > 1, action),
    holdOpen: (inode) => leaveMark(join(folder, `open-${inode}`)),
    isOpen: (copy) => copy !== undefined && count(`open-${inodeOf(copy)}`) > 0,
  };
}

/** Repeats `action` while it finds an overlay locked. The result is a promise only if it had to wait. */
export function whenUnlocked<T>(
  action: () => T,
  deadlineMs: number,
  run?: { signal: AbortSignal },
): T | Promise<T> {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof CodemodeError && error.details.locked) || Date.now() > deadlineMs) throw error;
    return backOff(run?.signal).then(() => whenUnlocked(action, deadlineMs, run));
  }
}
