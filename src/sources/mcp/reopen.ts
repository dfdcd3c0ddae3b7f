// An SSE session ends with its stream. A server that has died ends it, but so do a restart and a proxy that closes idle
// connections. Connecting again shows which it was.
import { setTimeout as sleep } from "node:timers/promises";

/** The pause before each try. Together they outlast a restart. */
const PAUSES_MS = [0, 1000, 4000, 16_000];
/** A stream that ends this soon after it was opened again is left closed until the next call. */
const SHORTEST_LIFE_MS = 10_000;

export class Reopener {
  readonly #connect: () => Promise<unknown>;
  readonly #closing: AbortSignal;
  #reopenedAtMs = -Infinity;

  constructor(connect: () => Promise<unknown>, closing: AbortSignal) {
    this.#connect = connect;
    this.#closing = closing;
  }

  noteUse(): void {
    this.#reopenedAtMs = -Infinity;
  }

  /** Never rejects: each start reports how it ended. */
  async reopen(): Promise<void> {
    if (performance.now() - this.#reopenedAtMs < SHORTEST_LIFE_MS) return;
    for (const pauseMs of PAUSES_MS) {
      await sleep(pauseMs, undefined, { ref: false });
      if (this.#closing.aborted) return;
      this.#reopenedAtMs = performance.now();
      if (await this.#connect().catch(() => undefined)) return;
    }
  }
}
