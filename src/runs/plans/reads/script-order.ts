import { type CallRecord, isSkipped } from "../../../core/calls.ts";
import type { Step } from "../step.ts";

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

  /** Skipped writes are included. Otherwise `codemode.calls[-1]` after one of them would be the call before it. */
  calls(): CallRecord[] {
    const made = new Set(this.#made);
    const places = new Map<CallRecord, number>();
    for (const [step, count] of this.#madeBefore) {
      const row = step.answered?.record ?? step.row;
      // The half puts the write between the last call before it and the first after it.
      if (made.has(row) || isSkipped(row)) places.set(row, count - 0.5);
    }
    for (const [at, row] of this.#made.entries()) {
      // The script never sees an early read that failed.
      if (!places.has(row) && (!row.isEarly || row.state !== "failed")) places.set(row, at);
    }
    return [...places.keys()].toSorted((a, b) => places.get(a)! - places.get(b)!);
  }

  /** Call it once, when the run has ended. */
  restore(): void {
    const calls = this.calls().filter((row) => !isSkipped(row));
    this.#made.length = 0;
    for (const row of calls) this.#made.push(row);
  }
}
