import type { Sandbox } from "../../core/sandbox.ts";

/**
 * Holds back a retry's calls that arrive ahead of their time. Replayed calls are answered at once, so the tasks of a
 * `gather` would otherwise interleave in a new order. Whenever the script can do nothing more, the call that was
 * earliest in the earlier try goes on.
 */
export class ReplayLine {
  /** Calls that have entered the gate, and have not yet been compared with the journal. */
  readonly #arriving = new Set<Promise<void>>();
  readonly #waiting: { place: number; go(): void }[] = [];
  readonly #sandbox: Sandbox;
  #replayed = 0;

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  /** Call the result when the new call has reached the replay check, or has been refused before it. */
  expect(): () => void {
    let arrive!: () => void;
    const arriving = new Promise<void>((resolve) => (arrive = resolve));
    this.#arriving.add(arriving);
    void arriving.then(() => this.#arriving.delete(arriving));
    return arrive;
  }

  /** Call it when a call is answered from the journal. */
  onReplayed(): void {
    this.#replayed++;
  }

  wait(place: number): Promise<void> {
    return new Promise((go) => {
      const index = this.#waiting.findLastIndex((other) => other.place <= place) + 1;
      this.#waiting.splice(index, 0, { place, go });
      if (this.#waiting.length === 1) void this.#work();
    });
  }

  async #work(): Promise<void> {
    do {
      // The reply to the call that went last must reach the script before it is asked whether it is idle.
      await new Promise(setImmediate);
      const replayed = this.#replayed;
      await this.#sandbox.untilIdle();
      await Promise.all(this.#arriving);
      // A call that was answered meanwhile lets the script go on, perhaps to a call that is earlier still.
      if (this.#replayed === replayed) this.#waiting.shift()?.go();
    } while (this.#waiting.length > 0);
  }
}
