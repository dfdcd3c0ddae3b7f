import { join } from "node:path";
import { CodemodeError } from "../../../core/errors.ts";
import { backOff, countMarks, leaveMark } from "../../../platform/lock.ts";
import { type FileInfo, inodeOf } from "../backend.ts";

/** Keeps gateways and `codemode changes` from using an overlay at the same time. No method waits. */
export class Locks {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Runs one file operation, unless a review is under way. Several writers may run at once. */
  write<T>(action: () => T): T {
    return this.#run("write", () => this.#count("review") > 0, action);
  }

  /** Runs `action`, unless a write or another review is under way. */
  review<T>(action: () => T): T {
    return this.#run("review", () => this.#count("write") > 0 || this.#count("review") > 1, action);
  }

  /** Marks a file as open for writing. Returns a function that removes the mark. */
  holdOpen(inode: bigint): () => void {
    return leaveMark(join(this.#folder, `open-${inode}`));
  }

  isOpen(copy: FileInfo | undefined): boolean {
    return copy !== undefined && this.#count(`open-${inodeOf(copy)}`) > 0;
  }

  #run<T>(kind: string, isTaken: () => boolean, action: () => T): T {
    const unmark = leaveMark(join(this.#folder, kind));
    try {
      if (!isTaken()) return action();
    } finally {
      unmark();
    }
    const message = "Another codemode process is at work on this overlay. Try again in a moment.";
    throw new CodemodeError("os", message, { errno: "EBUSY", refused: true, locked: true });
  }

  #count(kind: string): number {
    return countMarks(join(this.#folder, kind));
  }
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
