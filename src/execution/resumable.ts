import { CodemodeError } from "../core/errors.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import type { Run } from "./run.ts";

/** One caller's runs that `resume` can name: those still going, failed, or ended with no host waiting. */
export class Resumable {
  readonly going = new Set<Run>();
  /** Oldest first. */
  readonly #ended = new Map<string, Run>();
  #calls = 0;

  /** Another caller's id gets the same answer as one that never was. */
  find(id: string): Run {
    const run = this.#ended.get(id) ?? [...this.going].find((each) => each.id === id);
    if (run) return run;
    throw new CodemodeError(
      "resume",
      `No run ${JSON.stringify(id.slice(0, 40))} can be resumed here: it has expired or succeeded, or the gateway ` +
        "has restarted. Nothing was run. Check which writes happened, then send the code without resume.",
    );
  }

  /** The end of a chain of retries. Starting from an earlier link would repeat the later links' writes. */
  latestTry(id: string): Run {
    let run = this.find(id);
    while (run.retriedBy) run = run.retriedBy;
    return run;
  }

  onEnd(run: Run): void {
    this.going.delete(run);
    if (!run.end?.error && !run.isInBackground && !run.isHostAway) return;
    this.#ended.set(run.id, run);
    this.#calls += run.calls.length;
    const isOver = (): boolean =>
      this.#ended.size > FIXED_LIMITS.resumableRuns || this.#calls > FIXED_LIMITS.resumableCalls;
    // Runs with nothing to retry go first, so that a string of typos cannot push out one that wrote.
    const older = [...this.#ended.values()].slice(0, -1);
    const isEmpty = (each: Run): boolean =>
      each.isReported && (!each.end?.error || (each.calls.length === 0 && !each.plan.replay));
    for (const each of [...older.filter(isEmpty), ...older.filter((other) => !isEmpty(other))]) {
      if (!isOver()) return;
      this.#ended.delete(each.id);
      this.#calls -= each.calls.length;
    }
  }
}
