import type { CallRecord } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import { hasEnded, type RunRecord, stopError } from "../../core/records.ts";
import { LEASE_MS, RENEW_MS, type Urgency } from "../../core/store.ts";
import type { RunStore } from "../../ledger/store.ts";

/** A run that ends sooner is saved only once. */
const FIRST_SAVE_MS = 250;

export interface Kept {
  readonly id: string;
  readonly job: string;
  readonly calls: { unsaved: Set<CallRecord> };
  readonly mask: (text: string) => string;
  record(): RunRecord;
  stop(reason: CodemodeError): void;
}

/** Keeps one run's record in the store up to date, which also renews this gateway's hold on the run. */
export class Keeper {
  readonly #run: Kept;
  readonly #store: RunStore;
  #last: Promise<unknown> = Promise.resolve();
  /** Those who ask while a save is under way share the next one. */
  #next: { done: Promise<void>; urgency: Urgency } | undefined;
  #heldSinceMs: number | undefined;
  #bar: { error: unknown } | undefined;
  #timer: NodeJS.Timeout;
  #unwatch: (() => void) | undefined;

  constructor(run: Kept, store: RunStore) {
    this.#run = run;
    this.#store = store;
    this.#timer = setTimeout(() => this.#renew(true), FIRST_SAVE_MS);
  }

  /** Whether so long has passed since the last save that another gateway may soon take the run. */
  get isOverdue(): boolean {
    return this.#heldSinceMs !== undefined && Date.now() - this.#heldSinceMs > LEASE_MS / 2;
  }

  /** Whether the store lacks the run, or some of its calls. */
  get isBehind(): boolean {
    return this.#heldSinceMs === undefined || this.#run.calls.unsaved.size > 0;
  }

  save(urgency: Urgency = "now"): Promise<void> {
    if (this.#bar && urgency === "durably") return Promise.reject(this.#bar.error);
    if (this.#next) {
      if (this.#next.urgency !== "durably") this.#next.urgency = urgency;
      return this.#next.done;
    }
    const done: Promise<void> = this.#last.then(() => {
      this.#next = undefined;
      return this.#write(next.urgency, true);
    });
    const next = (this.#next = { done, urgency });
    this.#last = done.catch(() => {});
    return done;
  }

  /** From now on a save for a write fails with this error. For a run that could not be told from a repeat. */
  barWrites(error: unknown): void {
    this.#bar = { error };
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#unwatch?.();
  }

  #renew(isFirst: boolean): void {
    const { id, job } = this.#run;
    if (isFirst) {
      const look = async (): Promise<void> => {
        const stop = await this.#store.runs.stopOf(id);
        if (stop) this.#run.stop(stopError(stop));
      };
      this.#unwatch = this.#store.watch(job, () => void look().catch(() => {}));
    }
    // Most runs that only read will succeed shortly, so their results are not written at first.
    const saving = isFirst ? (this.#last = this.#last.then(() => this.#write("now", false))) : this.save();
    this.#last = saving.catch(() => {});
    this.#timer = setTimeout(() => this.#renew(false), RENEW_MS);
  }

  async #write(urgency: Urgency, hasCalls: boolean): Promise<void> {
    const { unsaved } = this.#run.calls;
    const record = this.#run.record();
    const startMs = Date.now();
    const calls = hasCalls ? [...unsaved] : [];
    if (hasCalls) unsaved.clear();
    try {
      const stop = await this.#store.runs.save(record, calls, urgency, this.#run.mask);
      if (stop && !hasEnded(record)) this.#run.stop(stopError(stop));
      this.#heldSinceMs = hasEnded(record) ? undefined : startMs;
    } catch (error) {
      for (const call of calls) unsaved.add(call);
      if (error instanceof CodemodeError && error.details.isLost) this.#run.stop(error);
      // The next read is not held up to try again.
      this.#heldSinceMs = undefined;
      throw error;
    }
  }
}
