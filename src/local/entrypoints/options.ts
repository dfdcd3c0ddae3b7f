import type { Config } from "../../core/config.ts";
import type { Log } from "../../core/log.ts";
import type { SandboxPool, Service } from "../../core/sandbox.ts";
import type { Workspace } from "../../core/workspace.ts";

export interface LocalOptions {
  /** Read at each use, since an edit to the config replaces its parts. */
  gateway: {
    readonly config: Config;
    readonly pool: SandboxPool;
    readonly packageService: Service;
    readonly log: Log;
    workspaceOf(caller: undefined): Workspace;
  };
  /** With 0, no worker is started ahead of its call. */
  spares?: number;
  /** Set for a one-off command, which reports a refusal itself where it matters. */
  lazy?: boolean;
  /** Aborts when the gateway closes. */
  signal: AbortSignal;
  onChange(): void;
}
