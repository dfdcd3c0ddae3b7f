import { CodemodeError } from "../core/errors.ts";
import { type CallRecord, hasEnded, isWrite, type RunRecord } from "../core/records.ts";
import { LEASE_MS, RENEW_MS, type RunStore, type Urgency } from "../core/run-store.ts";
import { keyOf } from "./calls/journal.ts";

/** A run that ends sooner is saved only once. */
const FIRST_SAVE_MS = 250;

export interface Kept {
  /** The calls that the store has not yet seen as they are. */
  readonly unsaved: Set<CallRecord>;
  readonly calls: readonly CallRecord[];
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
  #timer: NodeJS.Timeout | undefined;
  #unwatch: (() => void) | undefined;

  constructor(run: Kept, store: RunStore) {
    this.#run = run;
    this.#store = store;
    if (store.lasting) this.#timer = setTimeout(() => this.#renew(true), FIRST_SAVE_MS);
  }

  /** Whether so long has passed since the last save that another gateway may soon take the run. */
  get isOverdue(): boolean {
    return this.#heldSinceMs !== undefined && Date.now() - this.#heldSinceMs > LEASE_MS / 2;
  }

  save(urgency: Urgency = "now"): Promise<void> {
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

  /** The last save. The reply waits for it only if someone may come back for the run. */
  close(isWanted: boolean): Promise<void> {
    this.stop();
    return this.save(isWanted || this.#run.calls.some(isWrite) ? "now" : "soon");
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#unwatch?.();
  }

  #renew(isFirst: boolean): void {
    const { lasting } = this.#store;
    if (isFirst) {
      const { id, journal } = this.#run.record();
      const look = async (): Promise<void> => {
        if (await lasting?.isCancelled(id)) this.#run.stop(new CodemodeError("cancelled", "Cancelled."));
      };
      this.#unwatch = lasting?.watch(journal, () => void look().catch(() => {}));
    }
    // Most runs that only read will succeed shortly, so their results are not written at first.
    const saving = isFirst ? (this.#last = this.#last.then(() => this.#write("now", false))) : this.save();
    this.#last = saving.catch(() => {});
    this.#timer = setTimeout(() => this.#renew(false), RENEW_MS);
  }

  async #write(urgency: Urgency, hasCalls: boolean): Promise<void> {
    const [{ unsaved }, record, startMs] = [this.#run, this.#run.record(), Date.now()];
    const calls = hasCalls ? [...unsaved] : [];
    if (hasCalls) unsaved.clear();
    // Stored arguments may lose the digits of a decimal, so the key is taken now.
    if (this.#store.lasting && record.status !== "done") calls.forEach(keyOf);
    try {
      await this.#store.save(record, calls, urgency);
      this.#heldSinceMs = this.#store.lasting && !hasEnded(record) ? startMs : undefined;
    } catch (error) {
      for (const call of calls) unsaved.add(call);
      if (error instanceof CodemodeError && error.details.isLost) this.#run.stop(error);
      // The next read is not held up to try again.
      this.#heldSinceMs = undefined;
      throw error;
    }
  }
}
