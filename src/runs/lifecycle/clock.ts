import { timerDelay } from "../../platform/timer.ts";

/** Counts a run's time down, and stands still while the run is queued or parked. */
export class Clock {
  #remainingMs: number;
  #since: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  readonly #onExpiry: () => void;

  constructor(budgetMs: number, onExpiry: () => void) {
    this.#remainingMs = budgetMs;
    this.#onExpiry = onExpiry;
  }

  /** Infinite while it stands still. */
  get endsInMs(): number {
    return this.#since === undefined ? Infinity : this.#remainingMs - (performance.now() - this.#since);
  }

  start(): void {
    if (this.#since !== undefined) return;
    this.#since = performance.now();
    this.#timer = setTimeout(this.#onExpiry, timerDelay(this.#remainingMs));
  }

  stop(): void {
    if (this.#since === undefined) return;
    this.#remainingMs = this.endsInMs;
    this.#since = undefined;
    clearTimeout(this.#timer);
  }
}
