import type { CallRecord } from "../../core/calls.ts";
import type { Step } from "./step.ts";

/** A collected write is sent after reads that the script made later. This puts a run's calls back in the script's order. */
export class ScriptOrder {
  /** The calls that were sent or replayed. */
  readonly #made: CallRecord[];
  readonly #places = new Map<CallRecord, number>();
  /** For each collected write, how many calls had been made by then. */
  readonly #madeBefore = new Map<Step, number>();
  #removed = 0;

  constructor(made: CallRecord[]) {
    this.#made = made;
  }

  onCollected(step: Step): void {
    this.#madeBefore.set(step, this.#made.length + this.#removed);
  }

  restore(): void {
    const made = this.#made;
    const places = this.#places;
    for (const [step, count] of this.#madeBefore) places.set(step.answered?.record ?? step.row, count - 0.5);
    for (const [at, row] of made.entries()) if (!places.has(row)) places.set(row, at + this.#removed);
    // The script never sees an early read that failed.
    const seen = made.filter(({ isEarly, state }) => !isEarly || state !== "failed");
    this.#removed += made.length - seen.length;
    made.length = 0;
    for (const row of seen.toSorted((a, b) => places.get(a)! - places.get(b)!)) made.push(row);
  }
}
