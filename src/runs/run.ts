import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { CodemodeError } from "../core/errors.ts";
import { messageOf } from "../platform/errors.ts";
import {
  type Account,
  type CallRecord,
  isWrite,
  type RunRecord,
  type RunStatus,
  type WriteOptions,
} from "../core/records.ts";
import type { RunStore } from "../core/run-store.ts";
import { middleCut } from "../platform/text.ts";
import type { Origin, RunSpan } from "../core/tracing.ts";
import type { FileChange } from "../core/workspace.ts";
import { type OpenQuestion, Questions } from "./approvals/questions.ts";
import type { Attended, Watcher } from "./attend.ts";
import { Replay } from "./calls/replay.ts";
import { Clock } from "./clock.ts";
import { Keeper } from "./keeper.ts";
import { callFacts, type Outcome } from "./outcome.ts";
import { isInterruption, timedOut } from "./run-error.ts";
import { Output } from "./output.ts";
import type { Generation, Lease, Runtime } from "./runtime.ts";

export interface RunSpec {
  code: string;
  caller: string | undefined;
  session: string;
  timeoutSeconds: number;
  /** The room for the value's text. */
  maxValueChars: number;
  wantsData: boolean;
  /** Check the script and run nothing. */
  checkOnly: boolean;
  typeCheck: boolean;
  options: WriteOptions;
  /** A digest of the request, where its host may send it again. */
  request?: string;
  origin?: Origin;
  /** Set where the host can ask its user to open a page. */
  opensPages?: boolean;
  /** The failed run that this one retries, with the calls of its journal. */
  retries?: { run: RunRecord; calls: CallRecord[] };
}

export type Ending = Pick<Account, "value" | "error">;

/** A script that this gateway runs, from the moment it is accepted. The store has its record. */
export class Run implements Attended {
  readonly id = newRunId();
  readonly startedAt = Date.now();
  readonly acceptedMs = performance.now();
  readonly spec: RunSpec;
  readonly generation: Generation;
  readonly clock: Clock;
  readonly questions: Questions;
  readonly replay: Replay | undefined;
  readonly keeper: Keeper;
  readonly span: RunSpan | undefined;
  readonly output = new Output();
  readonly watchers = new Set<Watcher>();
  readonly calls: CallRecord[] = [];
  /** The calls that the store has not yet seen as they are. */
  readonly unsaved = new Set<CallRecord>();
  readonly notes = new Set<string>();
  /** The servers that the script has called, as it wrote their names. */
  readonly servers = new Set<string>();
  files: FileChange[] = [];
  hasOtherEffects = false;
  isInBackground = false;
  /** Set once a reply has told how it ended. */
  isReported = false;
  /** Set once a host has left with a question, to come back with the answer. */
  wasLeft = false;
  /** Earlier runs of the session whose end no reply has told, oldest first. */
  unseen: Run[] = [];
  /** Set if the host's connection broke before it heard of the run. */
  isCutOff = false;
  variables: RunRecord["variables"];
  end: Ending | undefined;
  /** The end, from when it is known. Others see it as `end` once it is in the store. */
  #ending: Ending | undefined;
  readonly #store: RunStore;
  readonly #lease: Lease;
  readonly #stopping = new AbortController();

  constructor(spec: RunSpec, runtime: Runtime) {
    this.spec = spec;
    this.#store = runtime.store;
    this.#lease = runtime.lease();
    this.generation = this.#lease.generation.of(spec.caller);
    const { settings } = this.generation;
    this.replay = spec.retries && new Replay(spec.retries.calls);
    this.clock = new Clock(spec.timeoutSeconds * 1000, () =>
      this.stop(timedOut(spec, this.servers, this.generation)),
    );
    this.keeper = new Keeper(this, this.#store);
    this.span = runtime.tracer?.startRun(this.id, spec.origin);
    this.questions = new Questions(
      { run: this.id, caller: spec.caller, journal: spec.retries?.run.journal ?? this.id },
      this.#store,
      settings.approvalTimeout * 1000,
      () => {
        if (this.question) this.clock.stop();
        else if (!this.#ending) this.clock.start();
        if (this.#store.lasting && !this.#ending) this.keeper.save().catch(() => {});
        this.#changed();
      },
      () => isInterruption(this.signal.reason),
      () =>
        [settings, runtime.generation.settings].some(({ http }) => http.approvers) &&
        spec.caller !== undefined,
    );
    setMaxListeners(0, this.signal);
  }

  /** Aborts, with a `CodemodeError`, when the run is told to stop. The first reason wins. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  get question(): OpenQuestion | undefined {
    return this.questions.open;
  }

  get endsInMs(): number {
    return this.signal.aborted ? 0 : this.clock.endsInMs;
  }

  /** Whether others should be told "busy" rather than wait for it. */
  get holdsSession(): boolean {
    return !this.end && (this.isInBackground || this.question !== undefined);
  }

  /** The calls of the runs that this one retries, and then its own. */
  get journal(): readonly CallRecord[] {
    return this.spec.retries ? [...this.spec.retries.calls, ...this.calls] : this.calls;
  }

  stop(reason: CodemodeError): void {
    if (!this.end) this.#stopping.abort(reason);
  }

  record(): RunRecord {
    const { code, caller, session, timeoutSeconds, retries, options } = this.spec;
    const { journal = this.id, attempt = 0 } = retries?.run ?? {};
    const [status, wasLeft] = [this.#statusAt(this.#ending), this.wasLeft || this.isInBackground];
    const account = forKeeping(this.#account(this.#ending), this.generation.settings.maxOutputChars, wasLeft);
    const isUnheard = !wasLeft && (this.isCutOff || status === "interrupted" || !this.#ending);
    const request = isUnheard && this.journal.some(isWrite) ? this.spec.request : undefined;
    const { id, startedAt, variables } = this;
    return {
      id,
      caller,
      session,
      journal,
      attempt: attempt + 1,
      startedAt,
      code,
      timeoutSeconds,
      status,
      account,
      wasLeft,
      options,
      variables,
      request,
    };
  }

  keep(): Promise<void> {
    return this.keeper.save().catch(() => {});
  }

  /** The end is on record before anyone hears of it, so that a `resume` that follows the reply finds it. */
  async finish(end: Ending): Promise<void> {
    this.#ending = end;
    void this.question?.answer({ action: "cancel" });
    this.clock.stop();
    if (this.generation.audit?.problem) this.notes.add(this.generation.audit.problem);
    const isWanted =
      this.wasLeft || this.isInBackground || !!this.spec.retries || (!!end.error && this.calls.length > 0);
    await this.keeper.close(isWanted).catch((error: unknown) => {
      if (!end.error?.message.includes(messageOf(error))) this.notes.add(messageOf(error));
    });
    for (const notice of this.#store.lasting?.takeNotices() ?? []) this.notes.add(notice);
    this.discard(end);
  }

  /** Ends the run and stores nothing, as for one that the store has refused. */
  discard(end: Ending = {}): void {
    this.keeper.stop();
    this.end = this.#ending = end;
    this.#lease.release();
    this.span?.end(end.error && (end.error.code === "script" ? "tool_error" : end.error.code));
    this.#changed();
  }

  report(): Outcome {
    return {
      id: this.id,
      session: this.spec.session,
      status: this.#statusAt(this.end),
      waitingFor: this.question?.subject,
      question: this.question?.question,
      unseen: this.unseen.filter((run) => !run.isReported).map((run) => run.report()),
      ...this.#account(this.end),
      ...callFacts(this.id, this.journal),
    };
  }

  markTold(): void {
    for (const run of this.unseen.splice(0)) run.markTold();
    this.files = [];
    this.notes.clear();
    this.output.markTold();
    if (this.question) this.question.announced = true;
    if (this.end) this.isReported = true;
    else this.isInBackground = true;
    this.#changed();
  }

  #statusAt(end: Ending | undefined): RunStatus {
    if (end) return end.error ? (isInterruption(end.error) ? "interrupted" : "failed") : "done";
    return this.question ? "parked" : "running";
  }

  #account(end: Ending | undefined): Account {
    const { printed, images, notes } = this.output.untold();
    const { files, hasOtherEffects } = this;
    return { printed, images, files, hasOtherEffects, notes: [...this.notes, ...notes], ...end };
  }

  #changed(): void {
    for (const watcher of this.watchers) watcher.onChange?.();
  }
}

/** A store keeps what one reply can hold. */
function forKeeping(
  { printed, value, images, ...rest }: Account,
  maxChars: number,
  wasLeft: boolean,
): Account {
  // A slice would keep the whole of a long text in memory, so it is copied.
  const kept = (text: string): string =>
    text.length > maxChars ? Buffer.from(middleCut(text, maxChars)).toString() : text;
  return {
    ...rest,
    printed: kept(printed),
    value: value && { text: kept(value.text) },
    images: wasLeft ? images : [],
  };
}

/** Ids are cut from a larger block, since asking the system for randomness costs more than an empty run. */
let idPool = "";
function newRunId(): string {
  if (idPool === "") idPool = randomBytes(5 * 256).toString("hex");
  const id = idPool.slice(0, 10);
  idPool = idPool.slice(10);
  return `r${id}`;
}
