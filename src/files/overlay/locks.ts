import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { errnoOf } from "../../core/errors.ts";
import { refusal } from "../errors.ts";
import { entryAt } from "../host-paths.ts";

const POLL_MS = 5;
/** Short, since the whole gateway waits. */
const WRITER_PATIENCE_MS = 200;
const REVIEWER_PATIENCE_MS = 10_000;

/** Tells our marks from those of an earlier process that had our id. */
const OWNER = `${process.pid}.${randomBytes(4).toString("hex")}`;
let lastMark = 0;

/**
 * Keeps gateways and `codemode changes` out of each other's way. Each side leaves a mark, an empty file
 * named `<kind>.<pid>.<token>.<number>`, before it looks for the other's, so at least one sees the other.
 * A mark whose process has gone counts for nothing.
 */
export class Locks {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Runs one file operation. Writers do not keep each other out. */
  write<T>(action: () => T): T {
    for (const deadline = Date.now() + WRITER_PATIENCE_MS; Date.now() < deadline; sleep()) {
      const unmark = this.#mark("write");
      try {
        if (this.#count("review") === 0) return action();
      } finally {
        unmark();
      }
    }
    throw refusal("EBUSY", "`codemode changes` is at work on this overlay. Try again in a moment.");
  }

  /** Runs `action` while no file operation is under way, and none can start. */
  review<T>(action: () => T, patienceMs = REVIEWER_PATIENCE_MS): T {
    const unmark = this.#mark("review");
    try {
      const deadline = Date.now() + patienceMs;
      while (this.#count("write") > 0 && Date.now() < deadline) sleep();
      if (this.#count("write") > 0 || this.#count("review") > 1) {
        throw refusal("EBUSY", "Another codemode process is at work on this overlay. Try again in a moment.");
      }
      return action();
    } finally {
      unmark();
    }
  }

  /** Marks a file as open for writing, until what it gives is called. */
  holdOpen(inode: number): () => void {
    return this.#mark(`open-${inode}`);
  }

  isOpen(inode: number): boolean {
    return this.#count(`open-${inode}`) > 0;
  }

  #mark(kind: string): () => void {
    const path = join(this.#folder, `${kind}.${OWNER}.${++lastMark}`);
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeFileSync(path, "");
    return () => rmSync(path, { force: true });
  }

  #count(kind: string): number {
    return readdirSync(this.#folder).filter((name) => name.startsWith(`${kind}.`) && this.#isLive(name))
      .length;
  }

  #isLive(name: string): boolean {
    if (name.includes(`.${OWNER}.`)) return true;
    const path = join(this.#folder, name);
    const pid = Number(name.split(".")[1]);
    const isSinceBoot = (entryAt(path)?.mtimeMs ?? 0) > Date.now() - uptime() * 1000;
    if (isSinceBoot && pid !== process.pid && isRunning(pid)) return true;
    rmSync(path, { force: true });
    return false;
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) === "EPERM";
  }
}

function sleep(): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MS);
}
