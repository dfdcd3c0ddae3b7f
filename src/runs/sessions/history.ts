import { FIXED_LIMITS } from "../../core/limits.ts";
import { type CallRecord, isSentCall } from "../../core/calls.ts";
import type { Run } from "../lifecycle/run.ts";

/** What a session remembers of its earlier runs. It lives in the gateway, so it outlasts a sandbox. */
export class History {
  calls: CallRecord[] = [];
  lastRun: Run | undefined;
  /** Calls of runs that succeeded. No retry will want them once they have left `calls`. */
  readonly #spent = new WeakSet<CallRecord>();
  #printed = "";
  #wasRead = false;

  readPrinted(): string {
    this.#wasRead = true;
    return this.#printed;
  }

  /** Takes in the rows of a retried job, in place of those with the same numbers. */
  adopt(calls: readonly CallRecord[]): void {
    const sent = calls.filter(isSentCall).slice(-FIXED_LIMITS.recentCalls);
    this.calls = [...this.without(sent), ...sent];
  }

  without(calls: readonly CallRecord[]): CallRecord[] {
    const ids = new Set(calls.map(({ id }) => id));
    return this.calls.filter(({ id }) => !ids.has(id));
  }

  add(run: Run, hasFailed: boolean): void {
    // A run that pages through the last output must not replace it.
    if (run.output.printed && !this.#wasRead) this.#printed = run.output.printed;
    this.#wasRead = false;

    if (run.spec.retry) this.calls = this.without(run.calls.made);
    for (const record of run.calls.made) {
      this.calls.push(record);
      if (!hasFailed) this.#spent.add(record);
    }
    for (const record of this.calls.splice(0, this.calls.length - FIXED_LIMITS.recentCalls)) {
      if (this.#spent.has(record)) run.calls.journal.release(record);
    }
    this.#passOnUnseen(run);
    this.lastRun = run;
  }

  /** The reply to `run` also tells of the runs before it whose own reply was lost. */
  #passOnUnseen(run: Run): void {
    const last = this.lastRun;
    if (!last || last.host === "told") return;
    // The host has the id of a run in the background, and can ask for its end.
    const isLost = last.host !== "away" || last.end?.error?.code === "cancelled";
    run.unseen = [...last.unseen.splice(0), ...(isLost ? [last] : [])].slice(-FIXED_LIMITS.untoldRuns);
  }
}
