import { FIXED_LIMITS } from "../../core/limits.ts";
import type { CallRecord } from "../../core/records.ts";
import type { Journal } from "../calls/journal.ts";
import type { Run } from "../run.ts";

/** What a session remembers of its earlier runs. It lives in the gateway, so it outlasts a sandbox. */
export class History {
  calls: CallRecord[] = [];
  /** Calls of runs that succeeded. No retry will want them once they have left `calls`. */
  readonly #spent = new WeakSet<CallRecord>();
  readonly #journal: Journal;
  #printed = "";
  #wasRead = false;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  readPrinted(): string {
    this.#wasRead = true;
    return this.#printed;
  }

  /** Takes in the calls of a retried run that this session did not see. They may reuse the numbers of its own. */
  adopt(calls: readonly CallRecord[]): void {
    const known = new Set(this.calls.map(({ run }) => run));
    const foreign = calls.filter(({ run }) => !known.has(run));
    const ids = new Set(foreign.map(({ id }) => id));
    this.calls = [
      ...this.calls.filter(({ id }) => !ids.has(id)),
      ...foreign.slice(-FIXED_LIMITS.recentCalls),
    ];
  }

  add(run: Run, hasFailed: boolean): void {
    // A run that pages through the last output must not replace it.
    if (run.output.printed && !this.#wasRead) this.#printed = run.output.printed;
    this.#wasRead = false;

    for (const record of run.calls) {
      this.calls.push(record);
      if (!hasFailed) this.#spent.add(record);
    }
    for (const record of this.calls.splice(0, this.calls.length - FIXED_LIMITS.recentCalls)) {
      if (this.#spent.has(record)) this.#journal.release(record);
    }
  }
}
