import { CodemodeError } from "../core/errors.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import type { Binding, Sandbox, ScriptEnd, Service } from "../core/sandbox.ts";
import type { WorkspaceView } from "../core/workspace.ts";
import { Calls, type CallScope } from "./calls.ts";
import { History } from "./history.ts";
import { isWrite } from "./journal.ts";
import { errorOf, failure } from "./run-error.ts";
import { runService } from "./run-service.ts";
import type { Run } from "./run.ts";

/** A sandbox and what goes with it. They end together. */
interface Live {
  sandbox: Sandbox;
  view: WorkspaceView;
  settingsKey: string;
  bindings?: Binding[];
}

export interface SessionScope extends CallScope {
  /** Ends an idle sandbox if another would be one too many, or throws a "limit" error. */
  makeRoom(): void;
  /** The run has ended, and its session has moved on. */
  onRunEnd(run: Run): void;
}

/** One Python state. Its runs take turns, and it outlives the sandboxes that hold its variables. */
export class Session {
  readonly name: string;
  readonly #history: History;
  lastUsedMs = performance.now();
  /** True from the moment a sandbox is asked for. */
  hasSandbox = false;
  readonly #scope: SessionScope;
  /** The first is going, the rest wait. */
  readonly #runs: Run[] = [];
  #live: Live | undefined;
  #lastRun: Run | undefined;
  /** Why the variables are gone, until a reply has said so. */
  #loss: string | undefined;

  constructor(name: string, scope: SessionScope) {
    this.name = name;
    this.#scope = scope;
    this.#history = new History(scope.journal);
    // Behind a load balancer a caller may have had this session on another replica.
    if (scope.name !== undefined) this.#loss = "it has not run on this gateway before";
  }

  get isIdle(): boolean {
    return this.#runs.length === 0;
  }

  /** Of its sandbox, once that has started. */
  get pid(): number | undefined {
    return this.#live?.sandbox.pid;
  }

  get isRunning(): boolean {
    return !this.isIdle && this.#live !== undefined;
  }

  /** The refusal for a new run, where waiting could take very long. */
  get busy(): CodemodeError | undefined {
    const holder = this.#runs.find((run) => run.holdsSession);
    if (!holder) return undefined;
    const state = holder.questions.open ? "is parked for the user's answer" : "is still going";
    return new CodemodeError(
      "busy",
      `Session "${this.name}" is busy: run ${holder.id} ${state}. Wait for it with resume="${holder.id}", ` +
        "stop it with that and cancel=true, or use another session.",
      { run: holder.id },
    );
  }

  enqueue(run: Run): void {
    this.#runs.push(run);
    run.watchers.add({ onChange: () => this.#turnAwayWaiters() });
    if (this.#runs.length === 1) return void this.#work();
    run.signal.addEventListener("abort", () => {
      const place = this.#runs.indexOf(run);
      if (place < 1) return;
      this.#runs.splice(place, 1);
      run.finish({ error: failure(run.signal.reason) });
      this.#scope.onRunEnd(run);
    });
  }

  /** Ends the sandbox. `why` goes into the session's next reply. */
  async dropSandbox(why?: string): Promise<void> {
    const live = this.#live;
    this.#live = undefined;
    this.hasSandbox = false;
    if (live) this.#loss = why;
    await live?.sandbox.close();
    live?.view.close();
  }

  /** Gives up the sandbox in mid-run. */
  preempt(reason: CodemodeError): void {
    for (const run of this.#runs.toReversed()) run.stop(reason);
    void this.dropSandbox();
  }

  #turnAwayWaiters(): void {
    const busy = this.#runs[0]?.holdsSession && this.busy;
    if (busy) for (const run of this.#runs.slice(1)) if (!run.isInBackground) run.stop(busy);
  }

  async #work(): Promise<void> {
    for (let run = this.#runs[0]; run; run = this.#runs[0]) {
      const end = await this.#perform(run).catch((error: unknown) => ({ error: failure(error) }));
      this.#remember(run, end.error !== undefined);
      this.#runs.shift();
      run.finish(end);
      this.#scope.onRunEnd(run);
    }
  }

  async #perform(run: Run): Promise<NonNullable<Run["end"]>> {
    const { runtime, policy } = this.#scope;
    if (!run.plan.checkOnly) runtime.registry.anticipate(run.plan.code, policy.isVisible);
    const live = await this.#awaken();
    if (this.#loss)
      run.notes.add(`Session "${this.name}" is new and has no earlier variables: ${this.#loss}.`);
    this.#loss = undefined;

    run.signal.throwIfAborted();

    // Several spreads in one object would take a tenth of an empty run.
    const service: Service = Object.assign(
      runService(run, new Calls(run, this.#scope, live.view), this.#history, runtime),
      runtime.service,
      live.view.service,
      runtime.registry.service(policy.isVisible),
    );
    run.clock.start();
    const end = await this.#checkAndRun(run, live, service).catch(failure);
    const { refusal } = live.view;
    this.#afterScript(run, live);
    if (!("notes" in end)) return { error: run.signal.aborted ? failure(run.signal.reason) : end };
    for (const note of end.notes) run.notes.add(note);
    if (refusal?.code === "limit" && !end.error) run.notes.add(refusal.message);
    return { value: run.signal.aborted ? undefined : end.value, error: errorOf(end, run.signal, refusal) };
  }

  async #checkAndRun({ plan, signal }: Run, live: Live, service: Service): Promise<ScriptEnd> {
    const { runtime } = this.#scope;
    const { code, maxValueChars, wantsData } = plan;
    const send = (checkOnly: boolean): Promise<ScriptEnd> => {
      const bindings = live.bindings === runtime.registry.bindings ? undefined : runtime.registry.bindings;
      live.bindings = runtime.registry.bindings;
      return live.sandbox.run({ code, maxValueChars, wantsData, checkOnly, bindings }, service, signal);
    };
    if (!plan.typeCheck) return send(plan.checkOnly);

    // The sandbox's own check goes first: it words syntax errors better, and knows the session's variables.
    const checked = await send(true);
    if (checked.error) return checked;
    await runtime.checkTypes(code, checked.variables ?? [], signal);
    return plan.checkOnly ? checked : send(false);
  }

  /** The session's sandbox, or a new one if that is gone or out of date. */
  async #awaken(): Promise<Live> {
    const { runtime, name: caller } = this.#scope;
    const { sandboxSettingsKey: settingsKey, settings } = runtime;
    if (this.#live?.settingsKey !== settingsKey) void this.dropSandbox("the settings have changed");
    if (this.#live?.sandbox.death) void this.dropSandbox("its sandbox ended between runs");
    if (this.#live) return this.#live;

    this.#scope.makeRoom();
    this.hasSandbox = true;
    try {
      const workspace = runtime.workspaceOf(caller);
      const { state, globals, env, recursionLimit, maxNesting, packages } = settings;
      // Ajv loads while the sandbox starts, and not during the first call.
      if (runtime.registry.directory.servers.length > 0) setImmediate(() => runtime.registry.warm());
      const sandbox = await runtime.pool.take({
        state,
        globals,
        env,
        recursionLimit,
        maxNesting,
        packages,
        folders: workspace.folders,
        autoLoadPackages: settings.autoLoadPackages !== false,
      });
      return (this.#live = { sandbox, view: workspace.open(), settingsKey });
    } catch (error) {
      this.hasSandbox = false;
      throw error;
    }
  }

  #afterScript(run: Run, { sandbox, view }: Live): void {
    const { state, allowNet } = this.#scope.runtime.settings;
    run.files = view.takeChanges();
    run.output.addPictures(run.files);
    run.hasOtherEffects = run.files.length > 0 || allowNet === true || allowNet.length > 0;

    if (state === "session" && sandbox.death) {
      run.notes.add(
        "The sandbox has ended, and the session's variables with it. The next run gets a new one.",
      );
    } else if (state === "session" && run.signal.aborted) {
      run.notes.add("The session's variables are kept.");
    }
    if (state === "fresh" || sandbox.death) void this.dropSandbox();
  }

  #remember(run: Run, hasFailed: boolean): void {
    for (const entry of run.calls) {
      if (entry.state === "sent") this.#scope.journal.settle(entry, isWrite(entry) ? "unknown" : "failed");
    }
    this.#history.add(run, hasFailed);
    const last = this.#lastRun;
    if (last && !last.isReported) {
      // The host has the id of a run in the background, and can ask for its end.
      const isLost = !last.isInBackground || last.end?.error?.code === "cancelled";
      run.unseen = [...last.unseen.splice(0), ...(isLost ? [last] : [])].slice(-FIXED_LIMITS.resumableRuns);
    }
    this.#lastRun = run;
    this.lastUsedMs = performance.now();
  }
}
