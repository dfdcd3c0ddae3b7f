import { APP_SESSION } from "../../core/apps.ts";
import { CodemodeError, limitError, usageError } from "../../core/errors.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import { hasEnded, type Job } from "../../core/records.ts";
import { requestDigest } from "../../ledger/keys.ts";
import { count } from "../../platform/text.ts";
import { waysToAnswer } from "../approvals/approvers.ts";
import { retryOf } from "../replay/retry.ts";
import { Journal } from "./journal.ts";
import { onlyWrites, type Outcome } from "../lifecycle/outcome.ts";
import type { Policy } from "../policy/policy.ts";
import { Turns } from "../../platform/queue.ts";
import type { Attended } from "../lifecycle/attend.ts";
import { type Admission, Run, type RunSpec } from "../lifecycle/run.ts";
import { failure } from "../lifecycle/run-error.ts";
import { StoredRun } from "../lifecycle/stored-run.ts";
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
  Pick<
    RunSpec,
    "maxValueChars" | "wantsData" | "checkOnly" | "typeCheck" | "origin" | "opensPages" | "isFromApp"
  >
> {
  /** What the run's next reply should say of its request. */
  notes?: string[];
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
  readonly going = new Set<Run>();
  readonly sessions = new Map<string, Session>();
  lastSeenMs = performance.now();
  admission: Admission | undefined;
  /** Set once their access has ended. Whoever comes under the name after that is a new `Caller`. */
  dismissal: CodemodeError | undefined;
  /** Runs that have ended, until a reply has told how. The oldest is first. */
  #untold: Run[] = [];
  readonly #commons: Commons;
  readonly #arrivals = new Turns();

  constructor(name: string | undefined, commons: Commons) {
    this.name = name;
    this.runtime = commons.runtime;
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
    const run = await this.find(resume);
    if (cancel) await run.stop(new CodemodeError("cancelled", "Cancelled."));
    const { status } = run.report();
    const hasFailed = status === "failed" || status === "unapproved";
    const goesOn = !cancel && (status === "interrupted" || (hasFailed && options.retriesStored));
    return goesOn ? this.#accept(undefined, request, options) : run;
  }

  /** The run that `resume` names. Any id of a job stands for its last try. */
  async find(id: string): Promise<Attended> {
    const going = [...this.going].find((run) => run.id === id);
    if (going) return going;
    const job = await this.#jobOf(id);
    const own = [...this.going, ...this.#untold].find((run) => run.id === job.last.id);
    return own && job.last.status !== "interrupted" ? own : StoredRun.of(job, this.runtime);
  }

  /** The try with exactly this id. Once a reply has told of its end, only the store still has its output. */
  async findTry(id: string): Promise<Attended> {
    const own = [...this.going, ...this.#untold].find((run) => run.id === id && run.host !== "told");
    return own ?? StoredRun.ofTry(await this.#jobOf(id), id, this.runtime);
  }

  /** The run's facts, with the console's page for its question. That link proves nothing, so a model may see it. */
  reportOf(run: Attended): Outcome {
    const outcome = run.report();
    if (this.dismissal) return onlyWrites(outcome, failure(this.dismissal));
    if (outcome.status !== "parked") return outcome;
    const { consoleUrl, generation } = this.runtime;
    return {
      ...outcome,
      ...waysToAnswer({ id: run.id, caller: this.name }, consoleUrl, generation.settings.http),
    };
  }

  /** Stops every run. Their sandboxes end with them, since a script can go on writing files after an interrupt. */
  async dismiss(reason: CodemodeError): Promise<void> {
    this.dismissal ??= reason;
    for (const run of [...this.going].toReversed()) run.stop(reason);
    const running = [...this.sessions.values()].filter((session) => session.isRunning);
    await Promise.allSettled(running.map((session) => session.dropSandbox()));
  }

  /** Whether other gateways, or this one after a restart, know this caller's sessions by the same names. */
  get sharesSessions(): boolean {
    return this.name !== undefined || this.#commons.servesHttp;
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
    this.going.delete(run);
    const untold = this.#untold.filter(({ host }) => host !== "told");
    this.#untold = [...untold, run].slice(-FIXED_LIMITS.untoldRuns);
    this.#commons.onRunEnd(run, this);
  }

  /**
   * Scripts join their sessions in order of arrival, however long the store takes to answer for each. Without `code`,
   * the job's own script runs again.
   */
  async #accept(code: string | undefined, request: RunRequest, options: RunOptions): Promise<Run> {
    const turn = this.#arrivals.take("");
    try {
      const job = request.resume ? await this.#toRetry(request.resume) : undefined;
      if (turn.ready) await turn.ready;
      const asked = code === undefined ? { timeout: job!.last.timeoutSeconds, ...request } : request;
      return await this.#start(code ?? job!.last.code, asked, options, job);
    } finally {
      turn.pass();
    }
  }

  async #start(code: string, request: RunRequest, options: RunOptions, job: Job | undefined): Promise<Run> {
    const roots = job ? await this.runtime.rootsDigest() : "";
    if (this.dismissal) throw this.dismissal;
    const generation = this.runtime.generation.of(this.name);
    const { settings } = generation;
    if (code.length > settings.maxSourceChars) {
      const limit = count(settings.maxSourceChars, "character");
      throw limitError("maxSourceChars", `The script is longer than ${limit}. Put its data in a file`);
    }
    const session = this.#session(request.session || job?.last.session || "default");
    if (session.name.startsWith(APP_SESSION) && !options.isFromApp)
      throw usageError(`The session "${session.name}" is kept for the calls of apps. Name another.`);
    const { busy } = session;
    if (busy) throw busy;
    if (this.going.size >= settings.maxQueuedRuns) {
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
      // A script with no parenthesis calls nothing, so it cannot repeat a write.
      request: options.mayBeResent && code.includes("(") ? requestDigest(place, code) : undefined,
      origin: options.origin,
      opensPages: options.opensPages,
      isFromApp: options.isFromApp,
      admission: this.admission,
      // A check sends nothing, so it does not count as a try.
      retry: job && !options.checkOnly ? retryOf(job, code, generation, roots) : undefined,
    };
    const run = new Run(spec, this.runtime, this.journal);
    for (const note of options.notes ?? []) run.notes.add(note);
    this.going.add(run);
    // Of two retries that start at once, the store accepts one.
    if (spec.retry) {
      await run.keeper.save().catch((error: unknown) => {
        this.going.delete(run);
        run.discard();
        throw error;
      });
    }
    const retries = run.isDry ? undefined : spec.retry?.last.id;
    run.audit({ event: "start", session: session.name, code, retries });
    session.enqueue(run);
    return run;
  }

  /** The job that a retry of run `id` goes on with. */
  async #toRetry(id: string): Promise<Job> {
    const going = [...this.going].find((run) => run.id === id);
    await going?.keeper.save().catch(() => {});
    const job = await this.#jobOf(id);
    const { last } = job;
    if (hasEnded(last) && last.status !== "done" && !last.previews) return job;
    const which = last.id === id ? `Run ${id}` : `Run ${id} was retried as ${last.id}, which`;
    const next = last.previews
      ? `was a dry run of run ${last.previews}. Resume that one.`
      : last.status === "done"
        ? `succeeded, so there is nothing to retry. To get its result, send just resume="${last.id}".`
        : `has not ended. Wait for it with just resume="${last.id}", or add cancel=true to stop it.`;
    throw new CodemodeError("resume", `${which} ${next} Nothing was run.`);
  }

  /** Another caller's id gets the same answer as one that never was. */
  async #jobOf(id: string): Promise<Job> {
    const { store } = this.runtime;
    const job = await store.jobs.take(this.name, id);
    if (this.dismissal) throw this.dismissal;
    if (job) return job;
    throw new CodemodeError(
      "resume",
      `No run ${JSON.stringify(id.slice(0, 40))} can be resumed here: it has expired, or the gateway ` +
        `${store.kind === "memory" ? "has restarted" : "uses another store"}. Nothing was run. ` +
        "Check which writes happened, then send the code without resume.",
    );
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
