import { CodemodeError, limitError, usageError } from "../../core/errors.ts";
import { MB } from "../../core/limits.ts";
import type { Job } from "../../core/records.ts";
import { requestDigest } from "../../ledger/keys.ts";
import { count } from "../../platform/text.ts";
import { retryOf } from "../replay/retry.ts";
import { Journal } from "./journal.ts";
import type { Outcome } from "../lifecycle/outcome.ts";
import type { Policy } from "../policy/policy.ts";
import { type ServerQueue, Turns } from "../../platform/queue.ts";
import { Resumable } from "./resumable.ts";
import type { Attended } from "../lifecycle/attend.ts";
import { Run, type RunSpec } from "../lifecycle/run.ts";
import type { Runtime } from "../runtime.ts";
import { Session, type SessionScope } from "../sessions/session.ts";

/** The arguments of `execute_code`. */
export interface RunRequest {
  code?: string;
  session?: string;
  /** Seconds. */
  timeout?: number;
  resume?: string;
  cancel?: boolean;
  plan?: boolean;
}

/** How a door wants a script run. */
export interface RunOptions extends Partial<
  Pick<RunSpec, "maxValueChars" | "wantsData" | "checkOnly" | "typeCheck" | "origin" | "opensPages">
> {
  /** Collects the first writes, and sends none. */
  dryRun?: boolean;
  /** Set where the host sends a request again if it got no reply. */
  mayBeResent?: boolean;
  /** With it, `resume` alone also tries a failed run's script again. */
  retriesStored?: boolean;
}

/** What all callers share. */
export interface Commons {
  readonly runtime: Runtime;
  readonly servesHttp: boolean;
  queueOf(server: string): ServerQueue;
  /** Throws a "limit" error if the gateway has no room for another run. */
  admitRun(caller: Caller): void;
  makeRoom(caller: Caller): void;
  /** The error for a run that finds no room. It is counted. */
  refusal(setting: string, what: string): CodemodeError;
  onRunEnd(run: Run, caller: Caller): void;
}

/** Sessions without a sandbox cost little, but their names are the caller's to invent. */
const REMEMBERED_SESSIONS = 256;

/** One user of the gateway: their sessions, runs, journal and policy. No other caller can name them. */
export class Caller implements SessionScope {
  readonly name: string | undefined;
  readonly runtime: Runtime;
  readonly journal = new Journal(() => this.runtime.generation.settings.maxJournalSize * MB);
  readonly runs: Resumable;
  readonly sessions = new Map<string, Session>();
  lastSeenMs = performance.now();
  readonly #commons: Commons;
  readonly #arrivals = new Turns();

  constructor(name: string | undefined, commons: Commons) {
    this.name = name;
    this.runtime = commons.runtime;
    this.runs = new Resumable(name, commons.runtime);
    this.#commons = commons;
  }

  get policy(): Policy {
    return this.runtime.generation.policies.of(this.name);
  }

  /** Sessions that hold a sandbox, the one unused for longest first. */
  get liveSessions(): Session[] {
    const live = [...this.sessions.values()].filter((session) => session.hasSandbox);
    return live.toSorted((a, b) => a.lastUsedMs - b.lastUsedMs);
  }

  /** Starts, finds or cancels the run that `request` means. A refusal is thrown, and then nothing has run. */
  async submit(request: RunRequest, options: RunOptions = {}): Promise<Attended> {
    const { code, resume, cancel } = request;
    if (!cancel && code?.trim()) return this.#accept(code, request, options);
    if (!resume) {
      const message = cancel
        ? 'cancel needs the id of the run to stop, as resume="<id>".'
        : 'The code is empty. Send Python, such as: await codemode.search("your task")';
      throw usageError(message);
    }
    const run = await this.runs.find(resume);
    if (cancel) await run.stop(new CodemodeError("cancelled", "Cancelled."));
    const { status } = run.report();
    const hasFailed = status === "failed" || status === "unapproved";
    const goesOn = !cancel && (status === "interrupted" || (hasFailed && options.retriesStored));
    return goesOn ? this.#accept(undefined, request, options) : run;
  }

  /** The run's facts, with the console's page for its question. That link proves nothing, so a model may see it. */
  reportOf(run: Attended): Outcome {
    const outcome = run.report();
    const url = outcome.status === "parked" && this.runtime.consoleUrl;
    return url ? { ...outcome, page: `${url}#/approvals/${run.id}` } : outcome;
  }

  /** Whether other gateways, or this one after a restart, know this caller's sessions by the same names. */
  get sharesSessions(): boolean {
    return this.name !== undefined || this.#commons.servesHttp;
  }

  get going(): Iterable<Run> {
    return this.runs.going;
  }

  queueOf(server: string): ServerQueue {
    return this.#commons.queueOf(server);
  }

  makeRoom(): void {
    const { maxSessions } = this.runtime.generation.settings;
    const live = this.liveSessions;
    if (live.length < maxSessions) return this.#commons.makeRoom(this);
    const idle = live.find((session) => session.isIdle);
    if (!idle) {
      throw this.#commons.refusal(
        "maxSessions",
        `All ${count(maxSessions, "session")} are busy. Wait for one to finish`,
      );
    }
    void idle.dropSandbox('it was ended to make room for another (the "maxSessions" setting)');
  }

  onRunEnd(run: Run): void {
    this.runs.onEnd(run);
    this.#commons.onRunEnd(run, this);
  }

  /**
   * Scripts join their sessions in order of arrival, however long the store takes to answer for each. Without `code`,
   * the job's own script runs again.
   */
  async #accept(code: string | undefined, request: RunRequest, options: RunOptions): Promise<Run> {
    const turn = this.#arrivals.take("");
    try {
      const job = request.resume ? await this.runs.toRetry(request.resume) : undefined;
      if (turn.ready) await turn.ready;
      if (code !== undefined) return await this.#start(code, request, options, job);
      return await this.#start(
        job!.last.code,
        { timeout: job!.last.timeoutSeconds, ...request },
        options,
        job,
      );
    } finally {
      turn.pass();
    }
  }

  async #start(code: string, request: RunRequest, options: RunOptions, job: Job | undefined): Promise<Run> {
    const roots = job ? await this.runtime.rootsDigest() : "";
    const generation = this.runtime.generation.of(this.name);
    const { settings } = generation;
    if (code.length > settings.maxSourceChars) {
      const limit = count(settings.maxSourceChars, "character");
      throw limitError("maxSourceChars", `The script is longer than ${limit}. Put its data in a file`);
    }
    const session = this.#session(request.session || job?.last.session || "default");
    const { busy } = session;
    if (busy) throw busy;
    if (this.runs.going.size >= settings.maxQueuedRuns) {
      const limit = count(settings.maxQueuedRuns, "run");
      throw this.#commons.refusal(
        "maxQueuedRuns",
        `You have ${limit} waiting or going. Try again when some have ended`,
      );
    }
    this.#commons.admitRun(this);

    // A retry of a planned run must not send unseen writes just because the host left `plan` out.
    const isPlanned = request.plan === true || job?.last.mode !== undefined;
    // Replicas work in different folders, and must still know each other's requests.
    const place = this.runtime.store.kind === "remote" && this.sharesSessions ? "" : this.runtime.place;
    const spec: RunSpec = {
      code,
      caller: this.name,
      session: session.name,
      timeoutSeconds: Math.min(request.timeout ?? settings.timeout, settings.maxTimeout),
      maxValueChars: options.maxValueChars ?? Math.floor(settings.maxOutputChars * 0.8),
      wantsData: options.wantsData ?? false,
      checkOnly: options.checkOnly ?? false,
      typeCheck: options.typeCheck ?? settings.typeCheck,
      mode: options.dryRun ? "dry" : isPlanned ? "plan" : undefined,
      request: options.mayBeResent ? requestDigest(place, code) : undefined,
      origin: options.origin,
      opensPages: options.opensPages,
      // A check sends nothing, so it does not count as a try.
      retry: job && !options.checkOnly ? retryOf(job, code, generation, roots) : undefined,
    };
    const run = new Run(spec, this.runtime, this.journal);
    this.runs.going.add(run);
    // Of two retries that start at once, the store accepts one.
    if (spec.retry) {
      await run.keeper.save().catch((error: unknown) => {
        this.runs.going.delete(run);
        run.discard();
        throw error;
      });
    }
    run.audit({
      event: "start",
      session: session.name,
      code,
      retries: run.isDry ? undefined : spec.retry?.last.id,
    });
    session.enqueue(run);
    return run;
  }

  #session(name: string): Session {
    let session = this.sessions.get(name);
    if (!session) {
      const spent = [...this.sessions.values()].filter((each) => each.isIdle && !each.hasSandbox);
      if (spent[0] && spent.length >= REMEMBERED_SESSIONS) this.sessions.delete(spent[0].name);
      this.sessions.set(name, (session = new Session(name, this)));
    }
    return session;
  }
}
