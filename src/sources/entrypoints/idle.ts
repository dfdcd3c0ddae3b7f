import { timerDelay } from "../../platform/timer.ts";

/** Workers that wait for a call. One is ended when it has waited too long, or is the oldest of too many. */
export class Idle<Value extends { close(): Promise<void> }> {
  isClosed = false;
  readonly #timers = new Map<Value, NodeJS.Timeout>();

  /** Removes the oldest one that fits, and gives it. */
  take(fits: (value: Value) => boolean): Value | undefined {
    const found = [...this.#timers.keys()].find(fits);
    return found && this.#remove(found);
  }

  keep(value: Value, forMs: number, most: number): void {
    this.#timers.set(value, setTimeout(() => void this.#remove(value).close(), timerDelay(forMs)).unref());
    const [oldest = value] = this.#timers.keys();
    if (this.isClosed || this.#timers.size > most) void this.#remove(oldest).close();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.#timers.keys()].map((value) => this.#remove(value).close()));
  }

  #remove(value: Value): Value {
    clearTimeout(this.#timers.get(value));
    this.#timers.delete(value);
    return value;
  }
}
