import { CodemodeError, limitError } from "../core/errors.ts";
import { MB } from "../core/limits.ts";
import type { Settings } from "../core/settings.ts";
import { count } from "../core/text.ts";
import { Journal } from "./journal.ts";
import { Policy } from "./policy.ts";
import type { ServerQueue } from "../core/queue.ts";
import { Replay } from "./replay.ts";
import { Resumable } from "./resumable.ts";
import { Run } from "./run.ts";
import type { Runtime } from "./runtime.ts";
import { Session, type SessionScope } from "./session.ts";

/** The arguments of `execute_code`. */
export interface RunRequest {
  code?: string;
  session?: string;
  /** Seconds. */
  timeout?: number;
  resume?: string;
  cancel?: boolean;
}

/** How a front door wants a script run. */
export interface RunOptions {
  /** The room for the value's text, by default most of a reply. */
  maxValueChars?: number;
  wantsData?: boolean;
  /** Check the script and run nothing. */
  checkOnly?: boolean;
  /** In place of the setting. */
  typeCheck?: boolean;
  askBeforeWrites?: boolean;
}

/** What all callers share. */
export interface Commons {
  readonly runtime: Runtime;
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
  readonly journal = new Journal(() => this.runtime.settings.maxJournalSize * MB);
  readonly runs = new Resumable();
  readonly sessions = new Map<string, Session>();
  lastSeenMs = performance.now();
  readonly #commons: Commons;
  #policy: { policy: Policy; settings: Settings } | undefined;

  constructor(name: string | undefined, commons: Commons) {
    this.name = name;
    this.runtime = commons.runtime;
    this.#commons = commons;
  }

  get policy(): Policy {
    const { settings } = this.runtime;
    if (this.#policy?.settings !== settings) {
      const own = Object.entries(settings.http.policies).filter(([name]) => name === this.name);
      const layers = [...settings.policies, ...own.map(([, rules]) => rules)];
      this.#policy = { policy: new Policy(layers, settings.readOnly), settings };
    }
    return this.#policy.policy;
  }

  /** Sessions that hold a sandbox, the one unused for longest first. */
  get liveSessions(): Session[] {
    const live = [...this.sessions.values()].filter((session) => session.hasSandbox);
    return live.toSorted((a, b) => a.lastUsedMs - b.lastUsedMs);
  }

  /** Starts, finds or cancels the run that `request` means. A refusal is thrown, and then nothing has run. */
  submit(request: RunRequest, options: RunOptions = {}): Run {
    const { code, resume, cancel } = request;
    const hasCode = code !== undefined && code.trim() !== "";
    if (cancel) {
      if (!resume)
        throw new CodemodeError("usage", 'cancel needs the id of the run to stop, as resume="<id>".');
      const run = this.runs.latestTry(resume);
      run.stop(new CodemodeError("cancelled", "Cancelled."));
      return run;
    }
    if (hasCode) return this.#start(code, request, options);
    if (resume) return this.runs.latestTry(resume);
    throw new CodemodeError(
      "usage",
      'The code is empty. Send Python, such as: await codemode.search("your task")',
    );
  }

  queueOf(server: string): ServerQueue {
    return this.#commons.queueOf(server);
  }

  makeRoom(): void {
    const { maxSessions } = this.runtime.settings;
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

  #start(code: string, request: RunRequest, options: RunOptions): Run {
    const { settings, mailbox, audit } = this.runtime;
    if (code.length > settings.maxSourceChars) {
      const limit = count(settings.maxSourceChars, "character");
      throw limitError("maxSourceChars", `The script is longer than ${limit}. Put its data in a file`);
    }
    const failed = request.resume ? this.#retried(request.resume) : undefined;
    const session = this.#session(request.session || failed?.plan.session || "default");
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

    const plan = {
      code,
      session: session.name,
      timeoutSeconds: Math.min(request.timeout ?? settings.timeout, settings.maxTimeout),
      maxValueChars: options.maxValueChars ?? Math.floor(settings.maxOutputChars * 0.8),
      wantsData: options.wantsData ?? false,
      checkOnly: options.checkOnly ?? false,
      typeCheck: options.typeCheck ?? settings.typeCheck,
      askBeforeWrites: options.askBeforeWrites ?? false,
      replay: failed && new Replay(failed.record),
    };
    const run = new Run(plan, settings, { post: (id, question) => mailbox.post(id, question, this.name) });
    if (failed) failed.retriedBy = run;
    audit?.record(run.id, this.name, { event: "start", session: session.name, code, retries: failed?.id });
    this.runs.going.add(run);
    session.enqueue(run);
    return run;
  }

  #retried(id: string): Run {
    const run = this.runs.latestTry(id);
    if (run.end?.error) return run;
    const which = run.id === id ? `Run ${id}` : `Run ${id} was retried as ${run.id}, which`;
    const next = run.end
      ? "succeeded, so there is nothing to retry. Send new work without resume."
      : `has not ended. Wait for it with just resume="${run.id}", or add cancel=true to stop it.`;
    throw new CodemodeError("resume", `${which} ${next} Nothing was run.`);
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
