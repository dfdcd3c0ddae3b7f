import { CodemodeError, limitError } from "../core/errors.ts";
import { count } from "../core/text.ts";
import { attend } from "./attend.ts";
import { Caller, type Commons } from "./caller.ts";
import { ServerQueue } from "./queue.ts";
import type { Run } from "./run.ts";
import type { Runtime } from "./runtime.ts";

const IDLE_SWEEP_MS = 1000;

/** All callers, and what they have to share: the servers' queues and the gateway's room. */
export class Executor implements Commons {
  readonly runtime: Runtime;
  /** Told of every run that ends. */
  readonly observers = new Set<(run: Run, caller: Caller) => void>();
  readonly #callers = new Map<string | undefined, Caller>();
  readonly #queues = new Map<string, ServerQueue>();
  readonly #sweeper = setInterval(() => this.#endIdleSessions(), IDLE_SWEEP_MS).unref();
  #isClosed = false;

  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  get callers(): Caller[] {
    return [...this.#callers.values()];
  }

  /** Runs that are waiting or going. */
  get runs(): Run[] {
    return this.callers.flatMap((caller) => Array.from(caller.runs.going));
  }

  /** Without a name, the one user of a local gateway. */
  caller(name?: string): Caller {
    let caller = this.#callers.get(name);
    if (!caller) this.#callers.set(name, (caller = new Caller(name, this)));
    return caller;
  }

  queueOf(server: string): ServerQueue {
    let queue = this.#queues.get(server);
    if (!queue)
      this.#queues.set(server, (queue = new ServerQueue(() => this.runtime.settings.maxConcurrentCalls)));
    return queue;
  }

  admitRun(): void {
    if (this.#isClosed) throw new CodemodeError("usage", "The gateway has been closed. Start a new one.");
    const { maxTotalQueuedRuns } = this.runtime.settings;
    if (this.runs.length < maxTotalQueuedRuns) return;
    const limit = count(maxTotalQueuedRuns, "run");
    throw limitError("maxTotalQueuedRuns", `The gateway has ${limit} waiting or going. Try again shortly`);
  }

  /** Room comes from whoever holds most, and from a running script only if its caller has far more than their share. */
  makeRoom(caller: Caller): void {
    const { maxTotalSessions } = this.runtime.settings;
    const holdings = this.callers.map((each) => each.liveSessions).toSorted((a, b) => b.length - a.length);
    if (holdings.flat().length < maxTotalSessions) return;

    const why = 'it was ended to make room for another (the "maxTotalSessions" setting)';
    const idle = holdings.flat().find((session) => session.isIdle);
    if (idle) return void idle.dropSandbox(why);
    const [largest = []] = holdings;
    const limit = count(maxTotalSessions, "session");
    const refusal = limitError("maxTotalSessions", `All ${limit} of the gateway are busy. Try again shortly`);
    const youngest = largest.findLast((session) => session.isRunning);
    if (!youngest || largest.length < caller.liveSessions.length + 2) throw refusal;
    youngest.preempt(refusal);
  }

  onRunEnd(run: Run, caller: Caller): void {
    const error = run.end?.error;
    this.runtime.audit?.record(run.id, caller.name, {
      event: "end",
      outcome: error?.code ?? "done",
      ms: Math.round(performance.now() - run.acceptedMs),
      calls: run.calls.length,
      error: error?.message,
    });
    for (const observer of this.observers) observer(run, caller);
  }

  /** Stops every run, so that each ends on record, and then every sandbox. */
  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#sweeper);
    const { runs } = this;
    for (const run of runs) run.stop(new CodemodeError("cancelled", "The gateway is shutting down."));
    await Promise.all(runs.map((run) => attend(run, {})));
    await Promise.all(
      this.callers.flatMap((caller) => caller.liveSessions.map((each) => each.dropSandbox())),
    );
  }

  #endIdleSessions(): void {
    const { sessionIdleTimeout } = this.runtime.settings;
    for (const session of this.callers.flatMap((caller) => caller.liveSessions)) {
      if (!session.isIdle || performance.now() - session.lastUsedMs < sessionIdleTimeout * 1000) continue;
      void session.dropSandbox(`it was idle for ${sessionIdleTimeout} s (the "sessionIdleTimeout" setting)`);
    }
  }
}
