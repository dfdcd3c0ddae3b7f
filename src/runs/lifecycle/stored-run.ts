import { isSentCall } from "../../core/calls.ts";
import type { CodemodeError } from "../../core/errors.ts";
import { hasEnded, type Job } from "../../core/records.ts";
import { answer, mayAnswerOwn } from "../approvals/answer.ts";
import type { OpenQuestion } from "../approvals/questions.ts";
import type { Asked } from "../approvals/wording.ts";
import type { Runtime } from "../runtime.ts";
import type { Attended, Watcher } from "./attend.ts";
import { callFacts, type Outcome } from "./outcome.ts";

type Keeper = Pick<Runtime, "store"> & Partial<Pick<Runtime, "generation">>;

/** A job that only the store knows: it has ended, or another gateway runs it. */
export class StoredRun implements Attended {
  readonly id: string;
  readonly job: string;
  readonly startedAt: number;
  readonly watchers = new Set<Watcher>();
  readonly endsInMs = Infinity;
  readonly host = "away";
  /** An interrupted run may have one too, whose answer holds for its next try. */
  question: OpenQuestion | undefined;
  #job: Job;
  #closing = new AbortController();
  #answered: string | undefined;
  #refreshing: Promise<void> = Promise.resolve();
  #keepsToTry = false;
  readonly #keeper: Keeper;

  private constructor(job: Job, keeper: Keeper) {
    this.id = job.last.id;
    this.job = job.last.job;
    this.startedAt = job.last.startedAt;
    this.#job = job;
    this.#keeper = keeper;
  }

  static async of(job: Job, keeper: Keeper): Promise<StoredRun> {
    const run = new StoredRun(job, keeper);
    await run.#take(job);
    return run;
  }

  /** One try of the job, which stays that try whatever retries follow it. */
  static async ofTry(job: Job, id: string, keeper: Keeper): Promise<StoredRun> {
    const run = await StoredRun.of(asOfTry(job, id), keeper);
    run.#keepsToTry = true;
    return run;
  }

  get end(): object | undefined {
    return hasEnded(this.#job.last) ? this.#job.last : undefined;
  }

  get endedAt(): number | undefined {
    return this.#job.last.endedAt;
  }

  /** Keeps up with the store, until the result is called. */
  follow(): () => void {
    if (this.end) return () => {};
    const refresh = (): void =>
      void (this.#refreshing = this.#refreshing.then(() => this.#refresh()).catch(() => {}));
    refresh();
    return this.#keeper.store.watch(this.job, refresh);
  }

  report(): Outcome {
    const outcome = outcomeOf(this.#job);
    const { subject, question } = this.question ?? {};
    const status = this.end ? outcome.status : question ? "parked" : "running";
    return { ...outcome, status, waitingFor: subject, question };
  }

  async stop({ message, details }: CodemodeError): Promise<void> {
    const by = typeof details.by === "string" ? details.by : undefined;
    await this.#keeper.store.runs.cancel(this.#job.last, { message, by });
    // A reply must wait for the end, and not tell of the question again.
    this.#answered = this.question?.token;
    await this.#refresh();
  }

  async markTold(): Promise<void> {
    if (!this.end) return this.question?.announce();
    this.#keeper.store.markToldSoon(this.job);
  }

  async leave(): Promise<void> {}

  async #refresh(): Promise<void> {
    const job = await this.#keeper.store.jobs.take(this.#job.last.caller, this.id);
    if (job) await this.#take(this.#keepsToTry ? asOfTry(job, this.id) : job);
    for (const watcher of this.watchers) watcher.onChange?.();
  }

  async #take(job: Job): Promise<void> {
    const { worded } = await import("../approvals/wording.ts");
    const { status, id } = job.last;
    const mayAsk = status === "parked" || status === "interrupted";
    const questions = mayAsk ? await this.#keeper.store.questions.waiting() : [];
    const record = questions.find(({ run, token }) => run === id && token !== this.#answered);
    this.#job = job;
    if (record?.token === this.question?.token) return;
    this.#closing.abort();
    this.#closing = new AbortController();
    this.question = record && this.#opened(worded(record, job.calls, this.#keeper.store));
  }

  #opened(asked: Asked): OpenQuestion {
    const markShown = (): Promise<void> => asked.box.markShown(asked).catch(() => {});
    const open: OpenQuestion = {
      ...asked,
      closed: this.#closing.signal,
      posted: Promise.resolve(),
      // Whoever comes back with this run's id has been told that it waits.
      isAnnounced: this.#job.last.wasLeft && this.#answered === undefined && this.watchers.size === 0,
      markShown,
      announce: () => ((open.isAnnounced = true), markShown()),
      answer: async (given, route) => {
        if (!mayAnswerOwn(asked.question, given)) return;
        [this.#answered, this.question] = [asked.token, undefined];
        const { audit } = this.#keeper.generation ?? {};
        await answer(asked, given, { route, by: asked.caller }, audit).catch(() => {});
      },
    };
    return open;
  }
}

function asOfTry(job: Job, id: string): Job {
  const tries = job.tries.slice(0, job.tries.findIndex((each) => each.id === id) + 1);
  const calls = job.calls.filter(({ run }) => tries.some((each) => each.id === run));
  return { tries, last: tries.at(-1) ?? job.last, calls };
}

/** The facts of a job's last try. */
export function outcomeOf({ last, calls }: Job): Outcome {
  const { id, session, status, account } = last;
  const made = calls
    .filter((call) => (call.run === id && isSentCall(call)) || call.replayedBy === id)
    .toSorted((a, b) => (a.order ?? 0) - (b.order ?? 0));
  const all = calls.filter(({ run }) => run === id);
  const earlier = calls.filter(({ run }) => run !== id);
  return {
    id,
    session,
    status,
    unseen: [],
    ...account,
    ...callFacts(last, { all, made, earlier }, account.files),
  };
}
