import { AuditLog } from "./audit/writer.ts";
import { type Config, protectedConfigPaths } from "./core/config.ts";
import { CodemodeError } from "./core/errors.ts";
import { stringifyJson } from "./core/json.ts";
import { Keyed } from "./core/keyed.ts";
import type { Log } from "./core/log.ts";
import type { SandboxPool, Service } from "./core/sandbox.ts";
import type { Settings } from "./core/settings.ts";
import type { Root, ToolSource } from "./core/source.ts";
import type { Workspace } from "./core/workspace.ts";
import { loadBriefly } from "./discovery/loading.ts";
import { Registry } from "./discovery/registry.ts";
import { Executor } from "./execution/executor.ts";
import { fileMailbox } from "./execution/mailbox.ts";
import type { Mailbox } from "./execution/questions.ts";
import type { Runtime } from "./execution/runtime.ts";
import { missingInputs } from "./files/missing.ts";
import { createWorkspace } from "./files/workspace.ts";
import { llmSource } from "./llm/source.ts";
import { LocalTools } from "./local/source.ts";
import { workspaceTools } from "./local/workspace-tools.ts";
import { networkService } from "./network/service.ts";
import { packageService } from "./packages/service.ts";
import { createPool } from "./sandbox/pool.ts";
import type { TypeChecker } from "./typecheck/checker.ts";
import { Fleet } from "./upstream/fleet.ts";
import { type InProcessServer, inProcessUpstream, type UpstreamOptions } from "./upstream/upstream.ts";

export interface GatewayOptions {
  log?: Log;
  spares?: number;
  /** Leaves even upstreams with no cached listing alone until a script needs them. */
  lazy?: boolean;
}

/** What a program adds to a gateway beside its config. */
export interface Addition {
  sources: ToolSource[];
  inProcess?: Record<string, InProcessServer>;
  /** Its servers, entrypoints and policy join the gateway's own. */
  config?: Config;
}

/** Builds and closes everything. The only place where the concrete parts meet. */
export class Gateway implements Runtime {
  readonly log: Log;
  readonly registry: Registry;
  readonly mailbox: Mailbox;
  readonly executor: Executor;
  /** Told when the tools, the prompts or the description may have changed. */
  readonly listeners = new Set<() => void>();
  config: Config;
  pool!: SandboxPool;
  service!: Service;
  packageService!: Service;
  audit: AuditLog | undefined;
  llmSource = "";
  sandboxSettingsKey = "";

  #own: Config;
  #roots: Promise<Root[]> = Promise.resolve([]);
  #local: LocalTools | undefined;
  #closing: Promise<void> | undefined;
  #typeChecker: Promise<TypeChecker> | undefined;
  readonly #options: GatewayOptions;
  readonly #additions = new Set<Addition>();
  readonly #fleet = new Fleet();
  readonly #pools = new Keyed<SandboxPool>();
  readonly #workspaces = new Keyed<Workspace>();
  readonly #stopping = new AbortController();

  constructor(config: Config, options: GatewayOptions = {}) {
    this.#options = options;
    this.log = options.log ?? (() => {});
    this.registry = new Registry({ log: this.log });
    this.mailbox = fileMailbox(this.log);
    this.#own = config;
    this.config = { ...config, problems: [] };
    this.#apply();
    for (const message of missingInputs(this.settings)) this.log("warning", message);
    this.executor = new Executor(this);
  }

  get settings(): Settings {
    return this.config.settings;
  }

  get sources(): ToolSource[] {
    return this.registry.sources;
  }

  /** Takes on an edited config. Runs that are going finish, and untouched upstreams stay connected. */
  configure(config: Config): void {
    this.#own = config;
    this.#apply();
  }

  attach({ sources, inProcess = {}, config }: Addition): {
    update(config: Config): void;
    detach(): Promise<void>;
  } {
    const servers = Object.entries(inProcess).map(([name, each]) =>
      inProcessUpstream(name, each, this.#upstreamOptions()),
    );
    const addition = { sources: [...sources, ...servers], config };
    this.#additions.add(addition);
    if (config || addition.sources.length > 0) this.#apply();
    return {
      update: (next) => {
        addition.config = next;
        this.#apply();
      },
      detach: async () => {
        if (this.#additions.delete(addition)) this.#apply();
        await Promise.all([this.#fleet.settled(), ...addition.sources.map((source) => source.close())]);
      },
    };
  }

  setRoots(roots: Promise<Root[]>): void {
    this.#roots = roots;
    for (const upstream of this.#fleet.upstreams) upstream.rootsChanged();
  }

  /** Some hosts read the description only once, and local tools have no cached listing to put in it. */
  async localToolsListed(): Promise<void> {
    if (this.#local && !this.#local.listing()) await loadBriefly(this.#local);
  }

  workspaceOf(caller: string | undefined): Workspace {
    const { settings } = this;
    const protectedPaths = (): string[] => protectedConfigPaths(this.config);
    const programs = (): Settings => this.settings;
    const key = stringifyJson([caller, ...workspaceSettings(settings)]);
    return this.#workspaces.get(key, () => createWorkspace({ settings, caller, protectedPaths, programs }));
  }

  async checkTypes(code: string, variables: string[], signal: AbortSignal): Promise<void> {
    this.#typeChecker ??= import("./typecheck/checker.ts").then(
      ({ TypeChecker }) => new TypeChecker(this.registry),
    );
    await (await this.#typeChecker).assertTypes(code, { variables, signal });
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.#stopping.abort(new CodemodeError("cancelled", "The gateway is shutting down."));
      await this.executor.close();
      this.audit?.close();
      this.registry.close();
      const added = [...this.#additions].flatMap(({ sources }) => sources);
      const parts = [
        this.#fleet,
        this.#local,
        ...added,
        ...this.#pools.values(),
        ...this.#workspaces.values(),
        await this.#typeChecker,
      ];
      await Promise.allSettled(parts.map(async (part) => part?.close()));
    })();
    return this.#closing;
  }

  #apply(): void {
    if (this.#closing) return;
    const known = new Set(this.config.problems.map(({ message }) => message));
    this.config = [...this.#additions].reduce(
      (all, { config }) => (config ? joined(all, config) : all),
      this.#own,
    );
    const { log, settings, config } = this;
    const { memoryLimit, denoPath, env, globals, packages, autoLoadPackages, recursionLimit, maxNesting } =
      settings;

    // First, since a sandbox takes longest to start.
    const { spares } = this.#options;
    this.pool = this.#pools.get(`${memoryLimit} ${denoPath}`, () =>
      createPool({ memoryLimit, denoPath, log, spares }),
    );
    const ofProcess = [
      settings.state,
      memoryLimit,
      denoPath,
      env,
      globals,
      packages,
      autoLoadPackages,
      recursionLimit,
      maxNesting,
    ];
    this.sandboxSettingsKey = stringifyJson([ofProcess, workspaceSettings(settings)]);
    this.packageService = packageService({ settings, pool: this.pool, log, signal: this.#stopping.signal });
    this.service = { ...networkService(settings), ...this.packageService };
    this.audit?.close();
    this.audit = settings.audit ? new AuditLog(config.secrets, log) : undefined;

    const added = [...this.#additions].flatMap(({ sources }) => sources);
    const isFree = ({ name }: { name: string }): boolean => added.every((source) => source.name !== name);
    this.#fleet.update(config.servers.filter(isFree), this.#upstreamOptions());
    const servers = [...added, ...this.#fleet.upstreams];
    const theirs = [...servers, ...this.#localTools(freeName("local", servers))];
    this.registry.setSources([...theirs, ...this.#builtIns(theirs)], config.problems);
    for (const { message } of config.problems) if (!known.has(message)) log("warning", message);
    if (!this.#options.lazy)
      for (const source of theirs) if (!source.listing()) source.load({ background: true }).catch(() => {});
    this.#announce();
  }

  /** They keep their schemas and spares until their declarations change. */
  #localTools(name: string): ToolSource[] {
    const { tools } = this.settings;
    if (
      this.#local &&
      stringifyJson([this.#local.name, this.#local.declared]) !== stringifyJson([name, tools])
    ) {
      void this.#local.close();
      this.#local = undefined;
    }
    if (Object.keys(tools).length === 0) return [];
    this.#local ??= new LocalTools(name, tools, {
      gateway: this,
      spares: this.#options.spares,
      lazy: this.#options.lazy,
      signal: this.#stopping.signal,
      onChange: () => this.#announce(),
    });
    return [this.#local];
  }

  #builtIns(theirs: ToolSource[]): ToolSource[] {
    this.llmSource = freeName("codemode", theirs);
    const { mounts, outputDir, llm } = this.settings;
    const hasFiles = mounts.length > 0 || outputDir !== undefined;
    return [
      llmSource(this.llmSource, llm),
      ...(hasFiles ? [workspaceTools(freeName("workspace", theirs))] : []),
    ];
  }

  #upstreamOptions(): UpstreamOptions {
    const { settings, secrets } = this.config;
    return { settings, secrets, log: this.log, roots: () => this.#roots, onChange: () => this.#announce() };
  }

  #announce(): void {
    for (const listener of this.listeners) listener();
  }
}

/** Throws for a mount, file or host that a script would find to be wrong only when it came to use it. */
export async function checkReach(settings: Settings): Promise<void> {
  (await import("./network/access.ts")).parseRules(settings.allowNet);
  const [missing] = missingInputs(settings);
  if (missing) throw new CodemodeError("config", missing);
}

/** The user's own server keeps its name, so that their scripts and policy go on meaning it. */
function freeName(name: string, theirs: ToolSource[]): string {
  return theirs.some((source) => source.name === name) ? freeName(`${name}_`, theirs) : name;
}

function workspaceSettings({ outputDir, files, mounts, readOnly, maxDiskWrite }: Settings): unknown[] {
  return [outputDir, files, mounts, readOnly, maxDiskWrite];
}

/** `base`, with the servers, entrypoints and restrictions of `more`. */
function joined(base: Config, more: Config): Config {
  const names = new Set(base.servers.map(({ name }) => name));
  return {
    servers: [...base.servers, ...more.servers.filter(({ name }) => !names.has(name))],
    files: [...base.files, ...more.files],
    problems: [...base.problems, ...more.problems],
    secrets: [...base.secrets, ...more.secrets],
    settings: {
      ...base.settings,
      tools: { ...more.settings.tools, ...base.settings.tools },
      policies: [...base.settings.policies, ...more.settings.policies],
      readOnly: base.settings.readOnly || more.settings.readOnly,
      llm: base.settings.llm ?? more.settings.llm,
    },
  };
}
