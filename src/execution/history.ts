import { FIXED_LIMITS } from "../core/limits.ts";
import type { Journal, JournalEntry } from "./journal.ts";
import type { Run } from "./run.ts";

/** What a session remembers of its earlier runs. It lives in the gateway, so it outlasts a sandbox. */
export class History {
  readonly calls: JournalEntry[] = [];
  /** Calls of runs that succeeded. No retry will want them once they have left `calls`. */
  readonly #spent = new WeakSet<JournalEntry>();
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

  add(run: Run, hasFailed: boolean): void {
    // A run that pages through the last output must not replace it.
    if (run.output.printed && !this.#wasRead) this.#printed = run.output.printed;
    this.#wasRead = false;

    for (const entry of run.calls) {
      this.calls.push(entry);
      if (!hasFailed) this.#spent.add(entry);
    }
    for (const entry of this.calls.splice(0, this.calls.length - FIXED_LIMITS.recentCalls)) {
      if (this.#spent.has(entry)) this.#journal.release(entry);
    }
  }
}
