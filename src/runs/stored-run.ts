import { type CallRecord, hasEnded, isWrite, type QuestionRecord, type RunRecord } from "../core/records.ts";
import type { RunStore } from "../core/run-store.ts";
import { fromHost, type OpenQuestion } from "./approvals/questions.ts";
import type { Attended, Watcher } from "./attend.ts";
import { callFacts, type Outcome } from "./outcome.ts";

/** A run that only the store knows: it has ended, or another gateway runs it. */
export class StoredRun implements Attended {
  readonly id: string;
  readonly startedAt: number;
  readonly watchers = new Set<Watcher>();
  readonly endsInMs = Infinity;
  isInBackground = true;
  wasLeft = true;
  record: RunRecord;
  /** An interrupted run may have one too, whose answer holds for its next try. */
  question: OpenQuestion | undefined;
  #calls: CallRecord[] = [];
  #closing = new AbortController();
  #answered: string | undefined;
  #refreshing: Promise<void> = Promise.resolve();
  readonly #store: RunStore;

  private constructor(record: RunRecord, store: RunStore) {
    this.id = record.id;
    this.startedAt = record.startedAt;
    this.record = record;
    this.#store = store;
  }

  static async of(record: RunRecord, store: RunStore): Promise<StoredRun> {
    const run = new StoredRun(record, store);
    await run.#take(record);
    return run;
  }

  get end(): object | undefined {
    return hasEnded(this.record) ? this.record : undefined;
  }

  /** Keeps up with the store, until the result is called. */
  follow(): () => void {
    const refresh = (): void =>
      void (this.#refreshing = this.#refreshing.then(() => this.#refresh()).catch(() => {}));
    if (!this.end) refresh();
    return (this.end ? undefined : this.#store.lasting?.watch(this.record.journal, refresh)) ?? (() => {});
  }

  report(): Outcome {
    const { id, session, status, account } = this.record;
    const waitingFor = this.question?.subject;
    const now = this.end ? status : waitingFor ? "parked" : "running";
    return {
      id,
      session,
      status: now,
      waitingFor,
      question: this.question?.question,
      unseen: [],
      ...account,
      ...callFacts(id, this.#calls),
    };
  }

  async stop(): Promise<void> {
    await this.#store.lasting?.cancel(this.record);
    // A reply must wait for the end, and not tell of the question again.
    this.#answered = this.question?.token;
    await this.#refresh();
  }

  markTold(): void {}

  async keep(): Promise<void> {}

  async #refresh(): Promise<void> {
    const record = await this.#store.latestTry(this.record.caller, this.id);
    if (record) await this.#take(record);
    for (const watcher of this.watchers) watcher.onChange?.();
  }

  async #take(record: RunRecord): Promise<void> {
    const mayAsk = this.#store.lasting && (record.status === "parked" || record.status === "interrupted");
    const [calls, questions] = await Promise.all([
      this.#callsUpTo(record),
      mayAsk ? this.#store.questions() : [],
    ]);
    const asked = questions.find(
      ({ journal, token }) => journal === record.journal && token !== this.#answered,
    );
    [this.record, this.#calls] = [record, calls];
    if (asked?.token === this.question?.token) return;
    this.#closing.abort();
    this.#closing = new AbortController();
    this.question = asked && this.#opened(asked);
  }

  /** The journal as this try left it. */
  async #callsUpTo(record: RunRecord): Promise<CallRecord[]> {
    const { journal, attempt } = record;
    const calls = await this.#store.calls(journal);
    if (!hasEnded(record)) return calls;
    const tries = await this.#store.list({ journal, limit: Number.MAX_SAFE_INTEGER });
    const later = new Set(tries.filter((each) => each.attempt > attempt).map(({ id }) => id));
    // A gateway that was killed has left its calls in flight as "sent".
    const settled = (call: CallRecord): CallRecord =>
      call.state === "sent" ? { ...call, state: isWrite(call) ? "unknown" : "failed" } : call;
    return calls.filter(({ run }) => !later.has(run)).map(settled);
  }

  #opened(asked: QuestionRecord): OpenQuestion {
    return {
      ...asked,
      closed: this.#closing.signal,
      posted: Promise.resolve(),
      // Whoever comes back with this run's id has been told that it waits.
      announced: this.record.wasLeft && this.#answered === undefined && this.watchers.size === 0,
      answer: fromHost(asked.question, (answer) => {
        [this.#answered, this.question] = [asked.token, undefined];
        return this.#store.answer(asked, answer).catch(() => false);
      }),
    };
  }
}
