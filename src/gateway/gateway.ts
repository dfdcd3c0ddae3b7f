// The gateway always has one current generation. A config edit builds the next, and the old one lives on until
// the last run that leased it has ended. So an edit never changes where a run's calls go.
import type { Registry } from "../catalog/discovery/registry.ts";
import { joinConfigs } from "../config/settings/merge.ts";
import type { Config } from "../core/config.ts";
import { CodemodeError } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { openStore, type RunStore } from "../ledger/store.ts";
import type { Settings } from "../core/settings.ts";
import type { Root, ToolSource } from "../core/source.ts";
import type { Tracer } from "../core/tracing.ts";
import { Executor } from "../runs/callers/executor.ts";
import { policyMistakes } from "../runs/policy/mistakes.ts";
import type { Generation, Lease, Runtime } from "../runs/runtime.ts";
import { missingInputs } from "../services/files/missing.ts";
import type { CallerConnection } from "../sources/kind.ts";
import type { Given } from "../sources/kinds.ts";
import { runningConsole } from "../state/console-address.ts";
import { sha256 } from "../platform/digest.ts";
import { entryOf } from "../platform/maps.ts";
import { ServerQueue } from "../platform/queue.ts";
import { Belongings } from "./belongings.ts";
import { buildGeneration, declareSources, type Lasting } from "./generation.ts";
import { Reconciler } from "./reconciler.ts";

export interface GatewayOptions {
  log?: Log;
  /** Warm sandboxes to keep ready for new sessions. */
  spares?: number;
  /** Leaves even upstreams with no cached listing alone until a script needs them. */
  lazy?: boolean;
  /** `false` saves no variables, as suits a gateway that runs one script. */
  keepVariables?: boolean;
  given?: Given;
  tracer?: Tracer;
}

/** What a second library object adds to a gateway. Its config joins the gateway's own. */
export type Addition = Given & { config: Config };

export class Gateway implements Runtime {
  readonly log: Log;
  readonly store: RunStore;
  readonly place: string;
  readonly keepsVariables: boolean;
  readonly executor: Executor = new Executor(this, {
    connected: () => new Set([...this.callerConnections].map(({ caller }) => caller)),
    close: (caller) => this.#belongings.close(caller),
  });
  /** They are told when the tools, the prompts or the description may have changed. */
  readonly listeners = new Set<() => void>();
  readonly rootsGiven = new Map<string, string>();
  readonly tracer: Tracer | undefined;
  readonly callerConnections = new Set<CallerConnection>();
  /** Set while this gateway serves a console itself. */
  ownConsoleUrl: (() => string) | undefined;
  generation!: Generation;
  config!: Config;
  /** How often a config has been edited. A library object that joins or leaves changes the settings with no edit. */
  edits = 0;

  #current!: { leases: number; release(): void };
  #own: Addition;
  #roots: Promise<Root[]> = Promise.resolve([]);
  #closing: Promise<void> | undefined;
  readonly #additions = new Set<Addition>();
  readonly #queues = new Map<string, ServerQueue>();
  readonly #reconciler = new Reconciler();
  readonly #belongings = new Belongings(this.executor);
  readonly #stopping = new AbortController();
  readonly #lasting: Lasting;
  #knownMistakes = new Set<string>();

  constructor(
    config: Config,
    { log = () => {}, spares, lazy, given, keepVariables = true, tracer }: GatewayOptions = {},
  ) {
    this.log = log;
    this.tracer = tracer;
    this.store = openStore(() => this.generation?.settings ?? config.settings, log);
    this.#lasting = {
      log,
      spares,
      lazy,
      signal: this.#stopping.signal,
      config: () => this.config,
      roots: async (server = "") => {
        this.rootsGiven.set(server, await this.rootsDigest());
        return this.#roots;
      },
      workspaceOf: (caller) => this.generation.workspaceOf(caller),
      vault: () => this.store.vault,
      lastingVault: () => this.store.lastingVault,
      consoleUrl: () => this.consoleUrl,
      callerConnections: this.callerConnections,
      onChange: () => {
        // A rule can be checked only once its server has listed its tools.
        void this.#warnOfMistakes();
        this.listeners.forEach((listener) => listener());
      },
    };
    this.#own = { ...given, config };
    declareSources(config, [this.#own]);
    this.#advance();
    this.place = sha256(JSON.stringify([process.cwd(), config.files.map(({ path }) => path)]));
    this.keepsVariables = keepVariables;
    for (const message of missingInputs(this.settings)) log("warning", message);
  }

  get settings(): Settings {
    return this.generation.settings;
  }

  get registry(): Registry {
    return this.generation.registry;
  }

  get sources(): readonly ToolSource[] {
    return this.registry.sources;
  }

  get consoleUrl(): string | undefined {
    return this.ownConsoleUrl?.() ?? runningConsole();
  }

  queueOf(server: string): ServerQueue {
    return entryOf(this.#queues, server, () => new ServerQueue(() => this.settings.maxConcurrentCalls));
  }

  lease(): Lease {
    const held = this.#current;
    held.leases++;
    return { generation: this.generation, release: () => --held.leases === 0 && held.release() };
  }

  configure(config: Config): void {
    if (config.settings.store !== this.#own.config.settings.store) {
      this.log("warning", 'The edit to the "store" setting takes effect when the gateway is started again.');
    }
    this.#own = { ...this.#own, config };
    this.edits++;
    this.#advance();
  }

  attach(addition: Addition): { update(config: Config): void; detach(): Promise<void> } {
    const own = { ...addition };
    declareSources(this.config, [this.#own, ...this.#additions, own]);
    this.#additions.add(own);
    this.#advance();
    return {
      update: (config) => {
        own.config = config;
        this.edits++;
        this.#advance();
      },
      detach: async () => {
        if (this.#additions.delete(own)) this.#advance();
        await this.#reconciler.settled();
      },
    };
  }

  async rootsDigest(): Promise<string> {
    return sha256(JSON.stringify((await this.#roots).map(({ uri }) => uri))).slice(0, 12);
  }

  setRoots(roots: Promise<Root[]>): void {
    this.#roots = roots;
    for (const source of this.sources) source.rootsChanged?.();
  }

  /**
   * Has the servers of exposed tools told that their apps are shown. They hear that only at their start, so they are
   * opened anew. A door therefore calls this before its hosts' first script, while the servers hold no state.
   */
  showApps(): void {
    if (this.#lasting.showsApps) return;
    this.#lasting.showsApps = true;
    if (this.settings.expose?.length) this.#advance();
  }

  /**
   * Drops all that this process holds of a caller whose runs have ended. Once it resolves, nothing more of theirs is
   * written to the store. A later request under the name starts from what the store and the disk have.
   */
  forget(name: string): Promise<void> {
    return this.executor.forget(name);
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.#stopping.abort(new CodemodeError("cancelled", "The gateway is shutting down."));
      await this.executor.close();
      if (--this.#current.leases === 0) this.#current.release();
      await Promise.all([this.store.close(), this.#reconciler.settled(), this.tracer?.close()]);
    })();
    return this.#closing;
  }

  /** Each mistake is told once while it lasts. */
  async #warnOfMistakes(): Promise<void> {
    const mistakes = await policyMistakes(this.config, this.sources);
    for (const message of new Set(mistakes))
      if (!this.#knownMistakes.has(message)) this.log("warning", message);
    this.#knownMistakes = new Set(mistakes);
  }

  #advance(): void {
    if (this.#closing) return;
    const known = new Set(this.config?.problems.map(({ message }) => message));
    const all = [this.#own, ...this.#additions];
    const previous = this.#current;
    const { keep, release } = this.#reconciler.next();
    this.config = all.map(({ config }) => config).reduce(joinConfigs);
    this.generation = buildGeneration(this.config, all, this.#lasting, keep, this.#belongings);
    // The gateway itself holds a lease on its current generation.
    this.#current = { leases: 1, release };
    if (previous && --previous.leases === 0) previous.release();

    for (const { message } of this.config.problems) if (!known.has(message)) this.log("warning", message);
    for (const source of this.#lasting.lazy ? [] : this.sources) {
      if (!source.listing()) source.load({ background: true }).catch(() => {});
    }
    this.#lasting.onChange();
  }
}
