import { CodemodeError } from "../../core/errors.ts";
import type { Service } from "../../core/sandbox.ts";
import { refuseRepeat } from "../replay/repeats.ts";
import { Gate } from "../decide/gate.ts";
import { gatePartsFor } from "../decide/parts.ts";
import { RunFiles } from "../dispatch/files.ts";
import { History } from "./history.ts";
import { errorOf, failure, isInterruption } from "../lifecycle/run-error.ts";
import type { Generation, Runtime } from "../runtime.ts";
import { Live } from "./live.ts";
import { pagesService } from "./pages-service.ts";
import { runService } from "./run-service.ts";
import { flaggedError } from "../dispatch/suspects.ts";
import type { Ending, Run } from "../lifecycle/run.ts";
import { type Restorable, SavedVariables } from "./variables.ts";

export interface SessionScope {
  readonly runtime: Runtime;
  /** The caller's runs that are waiting or going. */
  readonly going: Iterable<Run>;
  readonly name: string | undefined;
  readonly sharesSessions: boolean;
  /** Ends an idle sandbox if another would be one too many, or throws a "limit" error. */
  makeRoom(): void;
  /** The run has ended, and its session has moved on. */
  onRunEnd(run: Run): void;
}

/** One Python state. Its runs take turns, and it outlives the sandboxes that hold its variables. */
export class Session {
  readonly name: string;
  readonly #history = new History();
  lastUsedMs = performance.now();
  /** True from the moment a sandbox is asked for. */
  hasSandbox = false;
  readonly #scope: SessionScope;
  /** The first is going, the rest wait. */
  readonly #runs: Run[] = [];
  #current: Run | undefined;
  #live: Live | undefined;
  /** Why the variables are gone, until a reply has said so. */
  #loss: string | undefined;
  #dropping: Promise<unknown> | undefined;
  /** Sandboxes that are still saving their variables, or closing. */
  readonly #endings = new Set<Promise<unknown>>();
  readonly #saved: SavedVariables | undefined;

  constructor(name: string, scope: SessionScope) {
    this.name = name;
    this.#scope = scope;
    const { store, place, keepsVariables } = scope.runtime;
    const sharedName = scope.sharesSessions
      ? [store.kind === "remote" || place, scope.name, name]
      : undefined;
    this.#saved = keepsVariables ? new SavedVariables(store.variables, sharedName, scope.name) : undefined;
    // A caller may have had this session on another replica, or here before they were forgotten.
    if (scope.name !== undefined) this.#loss = "it has not run on this gateway lately";
  }

  get isIdle(): boolean {
    return this.#runs.length === 0;
  }

  /** Whether it has no run and no sandbox, and the store has all that it will get. */
  get isAtRest(): boolean {
    return this.isIdle && !this.hasSandbox && this.#endings.size === 0;
  }

  /** Whether a reply has yet to tell how its last runs ended, or why it has lost variables. */
  get hasNews(): boolean {
    const { lastRun } = this.#history;
    if (!lastRun) return false;
    return lastRun.host !== "told" || (this.#loss !== undefined && !this.isSaved);
  }

  /** Whether a new sandbox would find all that this one holds. */
  get isSaved(): boolean {
    return this.#saved !== undefined && this.#saved.isWhole && this.#saved.isCurrent;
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
    run.variables ??= this.#savedFor(run)?.reference;
    const onChange = (): void => {
      if (!run.end) return this.#turnAwayWaiters();
      run.watchers.delete(watcher);
      this.#runs.splice(this.#runs.indexOf(run), 1);
      this.#scope.onRunEnd(run);
    };
    const watcher = { onChange };
    run.watchers.add(watcher);
    if (!this.#current) return void this.#work();
    const leaveLine = (): void => {
      if (this.#current !== run) void run.finish({ error: failure(run.signal.reason) });
    };
    if (run.signal.aborted) leaveLine();
    else run.signal.addEventListener("abort", leaveLine);
  }

  /** Ends the sandbox. `why` goes into the session's next reply. */
  async dropSandbox(why?: string): Promise<void> {
    const live = this.#live;
    this.#live = undefined;
    this.hasSandbox = false;
    if (!live) return;
    this.#loss = why;
    this.#dropping = live.sandbox.untilSaved();
    const ending = this.#dropping.then(() => Promise.all([live.close(), this.#saved?.settled()]));
    this.#endings.add(ending);
    await ending.finally(() => this.#endings.delete(ending));
  }

  /** Call it once its runs have ended. Resolves when no sandbox is left, and the store has had the last write. */
  async close(): Promise<void> {
    await Promise.all([this.dropSandbox(), ...this.#endings, this.#saved?.settled()]);
  }

  /** Gives up the sandbox in mid-run. */
  preempt(reason: CodemodeError): void {
    for (const run of this.#runs.toReversed()) run.stop(reason);
    void this.dropSandbox();
  }

  #turnAwayWaiters(): void {
    const busy = this.#runs[0]?.holdsSession && this.busy;
    if (busy) for (const run of this.#runs.slice(1)) if (run.host !== "away") run.stop(busy);
  }

  async #work(): Promise<void> {
    // A run that was stopped while it waited ends by itself.
    for (let run = this.#runs.at(-1); run; run = this.#runs.find(({ signal }) => !signal.aborted)) {
      this.#current = run;
      const end = await this.#perform(run).catch((error: unknown) => ({ error: failure(error) }));
      this.#history.add(run, end.error !== undefined);
      this.lastUsedMs = performance.now();
      await run.finish(end);
    }
    this.#current = undefined;
  }

  async #perform(run: Run): Promise<Ending> {
    const { registry, policies, service: lent } = run.generation;
    const { isVisible } = policies.of(run.spec.caller);
    if (!run.spec.checkOnly) registry.anticipate(run.spec.code, isVisible);
    if (run.spec.retry) this.#history.adopt(run.spec.retry.calls);
    const live = await this.#awaken(run);
    const parts = await gatePartsFor(run);
    // The check waits for the run's turn, since the run before it may be the one whose host has just gone.
    await refuseRepeat(run, this.#scope.going);
    run.signal.throwIfAborted();

    const files = new RunFiles(run, live.view);
    const gate = new Gate({ run, sandbox: live.sandbox, workspace: live.view, files }, parts);
    // Several spreads in one object would take a tenth of an empty run.
    const service: Service = Object.assign(
      {},
      lent,
      live.view.service,
      gate.plan?.serviceWith(live.view.service),
      runService(run, gate, this.#history),
      pagesService(run),
      registry.service(isVisible),
    );
    const saved = run.spec.checkOnly || run.isDry ? undefined : this.#savedFor(run);
    const end = await live
      .run(run, service, saved !== undefined, gate.plan?.placeholders.mark)
      .catch(failure);
    files.onScriptEnd(!("notes" in end) || end.error !== undefined);
    // A stop that comes while the last writes finish must not hide the script's own error.
    const stop: unknown = run.signal.reason;
    // An interrupted script will run again from its start, so it needs the variables as they were before it.
    const isSaved = "notes" in end && live.savesAs === run.id && !isInterruption(run.signal.reason);
    if (isSaved && (stop || end.error || flaggedError(run)) && (run.spec.retry || run.calls.all.length > 0))
      saved?.keepStartOf(run.id);
    const expecting = isSaved ? saved?.expect(run.id) : undefined;
    await gate.close();
    const flagged = flaggedError(run);
    files.close("notes" in end && !end.error && !stop && !flagged);
    await expecting;
    const { refusal } = live.view;
    this.#afterScript(run, live);
    if (!("notes" in end)) return { error: stop ? failure(stop) : end };
    for (const note of end.notes) run.notes.add(note);
    if (refusal?.code === "limit" && !end.error) run.notes.add(refusal.message);
    const error = errorOf(end, stop, refusal) ?? (flagged && failure(flagged));
    return { value: stop ? undefined : end.value, error };
  }

  /** The session's sandbox with its variables. It is a new one if the last is gone or out of date. */
  async #awaken(run: Run): Promise<Live> {
    const { generation, spec } = run;
    if (this.#live?.settingsKey !== generation.sandboxKey) void this.dropSandbox("the settings have changed");
    if (this.#live?.sandbox.death) void this.dropSandbox("its sandbox ended between runs");
    const saved = this.#savedFor(run);
    if (saved && !this.#live) await this.#dropping;
    const missing = await saved?.missing(!this.#live);
    if (typeof missing === "object" && missing.isNewer) void this.dropSandbox();
    const live = this.#live ?? (await this.#start(generation));

    const earlier = spec.retry && (await saved?.ofEarlier(spec.retry));
    const why = this.#loss;
    this.#loss = undefined;
    if (why && !missing && !earlier)
      run.notes.add(`Session "${this.name}" is new and has no earlier variables: ${why}.`);
    run.clock.start();
    for (const each of [missing, earlier]) {
      if (!each) continue;
      const notes = typeof each === "string" ? [each] : await this.#restore(run, live, each);
      if (why && notes.length > 0) run.notes.add(`The sandbox of session "${this.name}" is new: ${why}.`);
      for (const note of notes) run.notes.add(note);
    }
    run.variables = saved?.reference;
    return live;
  }

  /** Gives the notes for the reply. */
  async #restore(run: Run, live: Live, variables: Restorable): Promise<string[]> {
    const { adoptedFrom } = variables;
    const savesAs = `start of ${run.id}`;
    const notes = await live.restore(run, variables, adoptedFrom && savesAs);
    if (run.signal.aborted) {
      // A sandbox that has only some of the variables would save those in place of all.
      void this.dropSandbox("a run was stopped while its variables were being restored");
      run.notes.add("The run stopped before the session's variables were back. The next run restores them.");
      throw run.signal.reason;
    }
    if (adoptedFrom && this.#saved) {
      // They are saved as this session's own before the script starts, in case this gateway ends too.
      this.#saved.onAdopted(adoptedFrom);
      await Promise.all([this.#saved.expect(savesAs), live.sandbox.untilSaved()]);
      await this.#saved.settled();
    }
    return notes;
  }

  async #start(generation: Generation): Promise<Live> {
    this.#scope.makeRoom();
    this.hasSandbox = true;
    try {
      this.#live = await Live.start(generation, this.#scope.name);
      this.#live.sandbox.onVariables = (variables, isWhole) => this.#saved?.save(variables, isWhole);
      return this.#live;
    } catch (error) {
      this.hasSandbox = false;
      throw error;
    }
  }

  #savedFor({ generation: { settings } }: Run): SavedVariables | undefined {
    return settings.state === "session" && settings.maxVariablesSize > 0 ? this.#saved : undefined;
  }

  #afterScript(run: Run, { sandbox, view }: Live): void {
    const { state } = run.generation.settings;
    run.files = view.takeChanges();
    run.output.addPictures(run.files);

    if (state === "session" && sandbox.death) {
      run.notes.add(
        this.#savedFor(run)
          ? "The sandbox has ended. The next run gets a new one, with the variables as they were before this run."
          : "The sandbox has ended, and the session's variables with it. The next run gets a new one.",
      );
    } else if (
      state === "session" &&
      run.signal.aborted &&
      !isInterruption(run.signal.reason) &&
      !run.isDry
    ) {
      run.notes.add("The session's variables are kept.");
    }
    if (state === "fresh" || sandbox.death) void this.dropSandbox();
    else if (run.isDry && this.#savedFor(run))
      void this.dropSandbox("a dry run leaves its variables as they were");
  }
}
