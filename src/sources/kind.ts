// The contract for a kind of source. A kind reads the config and declares its sources. The gateway names them,
// opens each once, applies its entry's overrides, and closes it when no generation needs it any more.
import type { Config, Overrides } from "../core/config.ts";
import type { Use } from "../core/health.ts";
import type { Log } from "../core/log.ts";
import type { Vault } from "../core/store.ts";
import type { SandboxPool, Service } from "../core/sandbox.ts";
import type { Root, ToolSource } from "../core/source.ts";
import type { Target } from "../core/target.ts";
import type { Workspace } from "../core/workspace.ts";

/** `Given` is what a program has passed to the library beside its config. */
export type SourceKind<Given = unknown> = (config: Config, given: Given[]) => Declaration[];

export interface Declaration {
  name: string;
  /** Set for our own sources. Where the user has a server of this name, ours becomes `name_`. */
  yieldsName?: boolean;
  /** An edit keeps the open source for as long as this stays equal. It must cover where calls go. */
  builtFrom: unknown;
  /** Where its calls go. An approval holds, and a job can be retried, only while this stays the same. */
  target?: () => Target;
  /** Set where someone else defines its tools. What the user has accepted of them is kept under this. */
  identity?: unknown;
  overrides?: Overrides;
  /** Set where each caller has a source of their own. `open` is then called for each, with `context.caller`. */
  isPerCaller?: boolean;
  /** Must start nothing. */
  open(name: string, context: SourceContext): ToolSource;
}

/** What the gateway lends to a source. */
export interface SourceContext {
  /** The latest config, so that an open source follows edits to its limits and secrets. */
  config(): Config;
  /** Whose source it is, for one that `isPerCaller`. */
  caller?: string;
  /** Set where a host would show this server's apps. */
  showsApps?: boolean;
  log: Log;
  /** The gateway fills in `server`. */
  roots(server?: string): Promise<Root[]>;
  /** Tells the gateway that the listing was replaced, or that a start failed. */
  onChange(): void;
  /** Is told how each real use of the source ended. */
  onUse?(use: Use): void;
  /** These two belong to the generation that opened the source. Put their settings in `builtFrom` to use them. */
  pool: SandboxPool;
  packageService: Service;
  workspaceOf(caller: undefined): Workspace;
  vault(): Vault;
  lastingVault(): Vault;
  /** Where the console is, if one is known to be running. */
  consoleUrl(): string | undefined;
  /** The gateway's sources that hold a connection with a caller's own credentials. */
  callerConnections: Set<CallerConnection>;
  /** With 0, no process is started ahead of its call. */
  spares?: number;
  /** Set for a one-off command, which reports a failure itself where it matters. */
  lazy?: boolean;
  /** Aborts when the gateway closes. */
  signal: AbortSignal;
}

export interface CallerConnection {
  readonly name: string;
  readonly caller: string | undefined;
  /** When it became idle. It is undefined while it is in use. */
  idleSinceMs: number | undefined;
  /** Closes the connection. The next use opens another. */
  release(): void;
}

/** The part of it that a source needs if it runs no sandbox. */
export type UpstreamContext = Pick<
  SourceContext,
  "caller" | "log" | "roots" | "onChange" | "onUse" | "lazy" | "showsApps"
> & {
  config(): Pick<Config, "settings" | "secrets">;
};

/** For a command that opens one source with no gateway around it. */
export function standaloneContext(config: Config): UpstreamContext {
  return { config: () => config, log() {}, roots: async () => [], onChange() {} };
}
