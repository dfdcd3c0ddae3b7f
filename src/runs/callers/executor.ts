import { CodemodeError, limitError, usageError } from "../../core/errors.ts";
import { entryOf } from "../../platform/maps.ts";
import { count } from "../../platform/text.ts";
import { attend } from "../lifecycle/attend.ts";
import { callersToForget } from "./absent.ts";
import { Caller, type Commons } from "./caller.ts";
import type { Run } from "../lifecycle/run.ts";
import { outcomeWord } from "../lifecycle/run-error.ts";
import type { Runtime } from "../runtime.ts";
import { sessionToEnd } from "./sharing.ts";

const IDLE_SWEEP_MS = 1000;
const FORGOTTEN = "The gateway has ended this caller's sessions.";

/** What the gateway has opened for each caller, such as their own sources. */
export interface CallerParts {
  /** The names of those who have a connection of their own open. */
  connected(): Set<string | undefined>;
  close(caller: Caller): Promise<void>;
}

/** All callers, and the gateway's room that they have to share. */
export class Executor implements Commons {
  readonly runtime: Runtime;
  /** Told of every run that ends. */
  readonly observers = new Set<(run: Run, caller: Caller) => void>();
  /** How many runs each setting has turned away. */
  readonly refusals = new Map<string, number>();
  readonly #callers = new Map<string | undefined, Caller>();
  readonly #sweeper = setInterval(() => this.#sweep(), IDLE_SWEEP_MS).unref();
  /** Set once callers can come over HTTP, where no caller has the gateway to themselves. */
  servesHttp = false;
  /** Called when the last sandbox has ended for being idle. */
  onRest: (() => void) | undefined;
  #isClosed = false;
  readonly #parts: CallerParts;
  readonly #requests = new Set<{ caller: Caller }>();
  readonly #forgetting = new Set<Promise<unknown>>();

  constructor(runtime: Runtime, parts: CallerParts) {
    this.runtime = runtime;
    this.#parts = parts;
  }

  get callers(): Caller[] {
    return [...this.#callers.values()];
  }

  /** Runs that are waiting or going. */
  get runs(): Run[] {
    return this.callers.flatMap((caller) => Array.from(caller.going));
  }

  /** Without a name, the one user of a local gateway. */
  caller(name?: string): Caller {
    const caller = entryOf(this.#callers, name, () => new Caller(name, this));
    caller.lastSeenMs = performance.now();
    return caller;
  }

  /** Answers one request. Its caller does not count as absent meanwhile, however long it takes. */
  async serve<T>(name: string | undefined, answer: (caller: Caller) => Promise<T>): Promise<T> {
    const request = { caller: this.caller(name) };
    this.#requests.add(request);
    try {
      return await answer(request.caller);
    } finally {
      this.#requests.delete(request);
      request.caller.lastSeenMs = performance.now();
    }
  }

  /** Drops the caller, and ends their sandboxes once those have saved. A run that is still going is stopped. */
  async forget(name: string): Promise<void> {
    const caller = this.#callers.get(name);
    if (caller) {
      this.#callers.delete(name);
      const runs = [...caller.going];
      for (const run of runs) run.stop(new CodemodeError("cancelled", FORGOTTEN));
      const runsEnded = Promise.all(runs.map((run) => attend(run, {})));
      const forgetting = Promise.allSettled([
        ...[...caller.sessions.values()].map((session) => runsEnded.then(() => session.close())),
        this.#parts.close(caller),
      ]);
      this.#forgetting.add(forgetting);
      void forgetting.then(() => this.#forgetting.delete(forgetting));
    }
    await Promise.all(this.#forgetting);
  }

  /** A named caller never takes more than is left for the others, so there is room for a newcomer. */
  admitRun(caller: Caller): void {
    if (this.#isClosed) throw usageError("The gateway has been closed. Start a new one.");
    // A request that began before its caller was forgotten must not start a run that the gateway cannot see.
    if (this.#callers.get(caller.name) !== caller)
      throw new CodemodeError("cancelled", `${FORGOTTEN} Nothing was run.`);
    const { maxTotalQueuedRuns } = this.runtime.generation.settings;
    const total = this.runs.length;
    const own = caller.name === undefined ? 0 : caller.going.size;
    if (own < maxTotalQueuedRuns - total) return;
    const share = own > 0 ? `, and your share is used up` : "";
    throw this.refusal(
      "maxTotalQueuedRuns",
      `The gateway has ${count(total, "run")} waiting or going${share}. Try again shortly`,
    );
  }

  makeRoom(caller: Caller): void {
    const { maxTotalSessions } = this.runtime.generation.settings;
    const { callers } = this;
    if (callers.flatMap((each) => each.liveSessions).length < maxTotalSessions) return;

    const session = sessionToEnd(callers, caller);
    const all = `All ${count(maxTotalSessions, "session")} of the gateway are taken`;
    if (!session) throw this.refusal("maxTotalSessions", `${all}. Try again shortly`);
    if (session.isIdle) {
      void session.dropSandbox('it was ended to make room for another (the "maxTotalSessions" setting)');
    } else {
      const what = `${all}, and you held more than your share, so this run was stopped. Use fewer at once`;
      session.preempt(limitError("maxTotalSessions", what));
    }
  }

  refusal(setting: string, what: string): CodemodeError {
    this.refusals.set(setting, (this.refusals.get(setting) ?? 0) + 1);
    return limitError(setting, what);
  }

  onRunEnd(run: Run, caller: Caller): void {
    const error = run.end?.error;
    const calls = run.calls.made.length;
    run.audit({ event: "end", outcome: outcomeWord(error), ms: run.ageMs, calls, error: error?.message });
    for (const observer of this.observers) observer(run, caller);
  }

  /** Stops every run, in a way that lets the next gateway go on with it. Gives those runs. */
  interrupt(): Run[] {
    const { runs } = this;
    const details = { interrupted: this.runtime.store.kind !== "memory" };
    for (const run of runs)
      run.stop(new CodemodeError("cancelled", "The gateway is shutting down.", details));
    return runs;
  }

  /** Stops every run, so that each ends on record, and then every sandbox. */
  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#sweeper);
    await Promise.all(this.interrupt().map((run) => attend(run, {})));
    await Promise.all(
      this.callers.flatMap((caller) => caller.liveSessions.map((each) => each.dropSandbox())),
    );
    await Promise.all(this.#forgetting);
  }

  #sweep(): void {
    this.#endIdleSessions();
    for (const { name } of callersToForget(this.#absent())) void this.forget(name!);
  }

  #absent(): Caller[] {
    const present = this.#parts.connected();
    for (const { caller } of this.#requests) present.add(caller.name);
    return this.callers.filter(({ name, going, sessions }) => {
      if (name === undefined || present.has(name) || going.size > 0) return false;
      return [...sessions.values()].every((session) => session.isAtRest);
    });
  }

  #endIdleSessions(): void {
    const { settings } = this.runtime.generation;
    for (const session of this.callers.flatMap((caller) => caller.liveSessions)) {
      const idleSeconds = session.isIdle ? (performance.now() - session.lastUsedMs) / 1000 : 0;
      const losesNothing = session.isSaved && idleSeconds >= settings.sandboxIdleTimeout;
      const setting = losesNothing ? "sandboxIdleTimeout" : "sessionIdleTimeout";
      if (idleSeconds < settings[setting]) continue;
      const why = `it was idle for ${settings[setting]} s (the "${setting}" setting)`;
      void session.dropSandbox(why).then(() => this.#restIfQuiet());
    }
  }

  #restIfQuiet(): void {
    if (this.callers.some((caller) => caller.liveSessions.length > 0 || caller.going.size > 0)) return;
    for (const { journal } of this.callers) journal.shrink();
    this.onRest?.();
  }
}
