import type { CallRecord } from "../../core/calls.ts";
import type { Step } from "./step.ts";

/** A collected write is sent after reads that the script made later. This puts a run's calls back in the script's order. */
export class ScriptOrder {
  /** The calls that were sent or replayed. While the run goes on, this list only grows. */
  readonly #made: CallRecord[];
  /** For each collected write, how many calls had been made by then. */
  readonly #madeBefore = new Map<Step, number>();

  constructor(made: CallRecord[]) {
    this.#made = made;
  }

  onCollected(step: Step): void {
    this.#madeBefore.set(step, this.#made.length);
  }

  calls(): CallRecord[] {
    const places = new Map(this.#made.map((row, at) => [row, at]));
    for (const [step, count] of this.#madeBefore) places.set(step.answered?.record ?? step.row, count - 0.5);
    // The script never sees an early read that failed.
    const seen = this.#made.filter(({ isEarly, state }) => !isEarly || state !== "failed");
    return seen.toSorted((a, b) => places.get(a)! - places.get(b)!);
  }

  /** Call it once, when the run has ended. */
  restore(): void {
    const calls = this.calls();
    this.#made.length = 0;
    for (const row of calls) this.#made.push(row);
  }
}
