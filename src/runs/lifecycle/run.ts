import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { AuditEvent } from "../../core/audit.ts";
import type { CodemodeError } from "../../core/errors.ts";
import type { PlannedWrite } from "../../core/plan.ts";
import type { AdmittedBy } from "../../core/questions.ts";
import type { Account, RunRecord, RunStatus, WriteMode } from "../../core/records.ts";
import type { Origin, RunSpan } from "../../core/tracing.ts";
import type { FileChange } from "../../core/workspace.ts";
import { messageOf } from "../../platform/errors.ts";
import { masker } from "../../platform/mask.ts";
import { type OpenQuestion, Questions } from "../approvals/questions.ts";
import type { Journal } from "../callers/journal.ts";
import { Replay } from "../replay/replay.ts";
import type { Retry } from "../replay/retry.ts";
import type { Generation, Lease, Runtime } from "../runtime.ts";
import type { Attended, Host, Watcher } from "./attend.ts";
import { Clock } from "./clock.ts";
import { Keeper } from "./keeper.ts";
import { callFacts, type Outcome } from "./outcome.ts";
import { forKeeping, Output } from "./output.ts";
import { RunCalls } from "./run-calls.ts";
import { statusAfter, timedOut } from "./run-error.ts";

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
  mode?: WriteMode;
  /** A digest of the request, where its host may send it again. */
  request?: string;
  origin?: Origin;
  /** Set where the host can ask its user to open a page. */
  opensPages?: boolean;
  /** Set where the script is the gateway's own, for the call of a server's app. */
  isFromApp?: boolean;
  admission?: Admission;
  retry?: Retry;
}

/** How a named caller came in. */
export interface Admission {
  by: AdmittedBy;
  /** Asks the store whether they were removed. If so, their runs have been stopped by the time that it resolves. */
  confirm(): Promise<void>;
}

export type Ending = Pick<Account, "value" | "error">;

/** A run's end is known while it is "ending", and nobody hears of it until it is in the store. */
type State =
  | { phase: "going"; end?: never; endedAt?: never }
  | { phase: "ending" | "ended"; end: Ending; endedAt: number };

/** A script that this gateway runs, from the moment it is accepted. The store has its record. */
export class Run implements Attended {
  /** The last digits of a UUID are all random. */
  readonly id = `r${randomUUID().slice(-10)}`;
  readonly job: string;
  readonly startedAt = Date.now();
  readonly acceptedMs = performance.now();
  readonly spec: RunSpec;
  readonly isDry: boolean;
  readonly runtime: Runtime;
  readonly generation: Generation;
  readonly clock: Clock;
  readonly calls: RunCalls;
  readonly questions: Questions;
  readonly replay: Replay | undefined;
  readonly keeper: Keeper;
  readonly span: RunSpan | undefined;
  readonly output = new Output();
  readonly watchers = new Set<Watcher>();
  readonly notes = new Set<string>();
  /** The servers that the script has called, as it wrote their names. */
  readonly servers = new Set<string>();
  readonly targets: NonNullable<RunRecord["targets"]> = {};
  files: FileChange[] = [];
  changedFile: string | undefined;
  /** The writes that a dry run would have asked about. */
  plan: PlannedWrite[] | undefined;
  /** Why further writes may follow those of `plan`. */
  more: string | undefined;
  /** The job that this run was refused for, as a possible repeat. Its reply tells of that job's writes. */
  mayRepeat: string | undefined;
  /** Earlier runs of the session whose end no reply has told, oldest first. */
  unseen: Run[] = [];
  variables: RunRecord["variables"];
  #state: State = { phase: "going" };
  #host: Host = "waiting";
  readonly #lease: Lease;
  readonly #stopping = new AbortController();

  constructor(spec: RunSpec, runtime: Runtime, journal: Journal) {
    const { retry } = spec;
    this.spec = spec;
    this.runtime = runtime;
    this.isDry = spec.mode === "dry";
    this.job = retry && !this.isDry ? retry.last.job : this.id;
    this.#lease = runtime.lease();
    this.generation = this.#lease.generation.of(spec.caller);
    this.calls = new RunCalls(this, journal, retry?.calls);
    for (const note of retry?.notes ?? []) this.notes.add(note);
    this.replay = retry && new Replay(retry.calls, this.calls.takenIntoAccount);
    this.variables = retry?.last.variables;
    this.clock = new Clock(spec.timeoutSeconds * 1000, () =>
      this.stop(timedOut(spec, this.servers, this.generation)),
    );
    this.keeper = new Keeper(this, runtime.store);
    this.span = runtime.tracer?.startRun(this.id, spec.origin);
    this.questions = new Questions(this, () => this.#onQuestion());
    setMaxListeners(0, this.signal);
  }

  /** Aborts, with a `CodemodeError`, when the run is told to stop. The first reason wins. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  get end(): Ending | undefined {
    return this.#state.phase === "ended" ? this.#state.end : undefined;
  }

  get endedAt(): number | undefined {
    return this.#state.endedAt;
  }

  get host(): Host {
    return this.#host;
  }

  get question(): OpenQuestion | undefined {
    return this.questions.open;
  }

  get ageMs(): number {
    return Math.round(performance.now() - this.acceptedMs);
  }

  get endsInMs(): number {
    return this.signal.aborted ? 0 : this.clock.endsInMs;
  }

  /** Whether others should be told "busy" rather than wait for it. */
  get holdsSession(): boolean {
    return !this.end && (this.#host === "away" || this.question !== undefined);
  }

  get isPlanned(): boolean {
    const { settings, policies } = this.generation;
    return !!this.spec.mode || (settings.approve === "plan" && policies.of(this.spec.caller).mayAsk);
  }

  get mask(): (text: string) => string {
    return masker(this.generation.config.secrets);
  }

  stop(reason: CodemodeError): void {
    if (!this.end) this.#stopping.abort(reason);
  }

  audit(event: AuditEvent): void {
    this.generation.audit?.record(this.id, this.spec.caller, event);
  }

  record(): RunRecord {
    const { id, job, startedAt, variables, targets } = this;
    const { code, caller, session, timeoutSeconds, mode, request } = this.spec;
    const { end, endedAt } = this.#state;
    const wasLeft = this.#host !== "waiting";
    const account = forKeeping(this.#account(end), this.generation.settings.maxOutputChars, wasLeft);
    return {
      id,
      job,
      ...this.#place(),
      caller,
      credential: this.spec.admission?.by.credential,
      session,
      startedAt,
      endedAt,
      code,
      timeoutSeconds,
      status: this.#statusAt(end),
      account,
      wasLeft,
      mode,
      targets,
      changedFile: this.changedFile,
      roots: Object.fromEntries(this.runtime.rootsGiven),
      variables,
      request: this.calls.hasWritten ? request : undefined,
    };
  }

  async leave(host: "asking" | "away"): Promise<void> {
    if (this.#host === "waiting" || this.#host === "asking") this.#host = host;
    this.#changed();
    await this.keeper.save().catch(() => {});
  }

  /** The end is on record before anyone hears of it, so that a `resume` that follows the reply finds it. */
  async finish(end: Ending): Promise<void> {
    this.#state = { phase: "ending", end, endedAt: Date.now() };
    this.questions.close();
    this.clock.stop();
    this.calls.close({ status: statusAfter(end.error), mode: this.spec.mode });
    if (this.generation.audit?.problem) this.notes.add(this.generation.audit.problem);
    const mayBeAskedFor =
      this.#host !== "waiting" || !!this.spec.retry || (!!end.error && this.calls.all.length > 0);
    this.keeper.stop();
    // The reply waits for the last save only if someone may come back for the run.
    await this.keeper
      .save(mayBeAskedFor || this.calls.hasWritten ? "now" : "soon")
      .catch((error: unknown) => {
        if (!end.error?.message.includes(messageOf(error))) this.notes.add(messageOf(error));
      });
    for (const notice of this.runtime.store.takeNotices()) this.notes.add(notice);
    this.discard(end);
  }

  /** Ends the run and stores nothing, as for one that the store has refused. */
  discard(end: Ending = {}): void {
    this.keeper.stop();
    this.#state = { phase: "ended", end, endedAt: Date.now() };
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
      plan: this.plan,
      more: this.more,
      unseen: this.unseen.filter((run) => run.host !== "told").map((run) => run.report()),
      ...this.#account(this.end),
      ...callFacts({ ...this.#place(), id: this.id }, this.calls, this.files),
    };
  }

  async markTold(): Promise<void> {
    for (const run of this.unseen.splice(0)) void run.markTold();
    this.files = [];
    this.notes.clear();
    this.output.markTold();
    if (!this.end) {
      await Promise.all([this.question?.announce(), this.leave("away")]);
      return;
    }
    this.#host = "told";
    const toldOf = this.calls.hasWritten ? this.job : this.mayRepeat;
    if (toldOf && this.spec.request) this.runtime.store.markToldSoon(toldOf);
  }

  #place(): Pick<RunRecord, "attempt" | "previews"> {
    const { job, attempt = 0 } = this.spec.retry?.last ?? {};
    return this.isDry ? { attempt: 1, previews: job } : { attempt: attempt + 1 };
  }

  #onQuestion(): void {
    if (this.#state.phase !== "going") return;
    if (this.question) this.clock.stop();
    else this.clock.start();
    this.keeper.save().catch(() => {});
    this.#changed();
  }

  #statusAt(end: Ending | undefined): RunStatus {
    if (end) return statusAfter(end.error);
    return this.question ? "parked" : "running";
  }

  #account(end: Ending | undefined): Account {
    const { printed, images, notes } = this.output.untold();
    return { printed, images, files: this.files, notes: [...this.notes, ...notes], ...end };
  }

  #changed(): void {
    for (const watcher of this.watchers) watcher.onChange?.();
  }
}
