import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Sandbox } from "../../core/sandbox.ts";

/** A read may be waiting for the very write that is held, as a long poll does. */
const MAX_READ_WAIT_MS = 3000;
/** A task that only ever reads must not hold the others up. */
const MAX_ROUNDS_WITHOUT_WRITE = 5;

/** Finds the moment when the other tasks of a `gather` have made their writes too, so that all join one stage. */
export class Lull {
  readonly #reads = new Set<Promise<unknown>>();
  readonly #sandbox: Sandbox;
  readonly #countWrites: () => number;

  constructor(sandbox: Sandbox, countWrites: () => number) {
    this.#sandbox = sandbox;
    this.#countWrites = countWrites;
  }

  /** A task may write as soon as this read has ended. */
  onRead(reading: Promise<unknown>): void {
    const ended: Promise<unknown> = Promise.allSettled([reading]).then(() => this.#reads.delete(ended));
    this.#reads.add(ended);
  }

  async reached(): Promise<void> {
    let roundsWithoutWrite = 0;
    while (roundsWithoutWrite < MAX_ROUNDS_WITHOUT_WRITE) {
      const writes = this.#countWrites();
      const hadReads = this.#reads.size > 0;
      if (hadReads && !(await this.#readsEnd())) return;
      // The replies must reach the script before it is asked whether it is idle, and its calls must pass the gate.
      await nextTurn();
      await this.#sandbox.untilIdle();
      await nextTurn();
      if (this.#countWrites() > writes) roundsWithoutWrite = 0;
      else if (!hadReads && this.#reads.size === 0) return;
      else roundsWithoutWrite++;
    }
  }

  /** Gives false if the reads have stalled. */
  async #readsEnd(): Promise<boolean> {
    for (const read of Array.from(this.#reads)) {
      const timer = new AbortController();
      const stalled = sleep(MAX_READ_WAIT_MS, false, { signal: timer.signal }).catch(() => true);
      const hasEnded = await Promise.race([read.then(() => true), stalled]);
      timer.abort();
      if (!hasEnded) return false;
    }
    return true;
  }
}
