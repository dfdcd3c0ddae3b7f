import type { Registry } from "../catalog/discovery/registry.ts";
import type { Config } from "../core/config.ts";
import type { AuditLog } from "../ledger/audit/writer.ts";
import type { RunStore } from "../ledger/store.ts";
import type { SandboxPool, Service } from "../core/sandbox.ts";
import type { Settings } from "../core/settings.ts";
import type { Target } from "../core/target.ts";
import type { Tracer } from "../core/tracing.ts";
import type { Workspace } from "../core/workspace.ts";
import type { ServerQueue } from "../platform/queue.ts";
import type { Policies } from "./policy/policy.ts";

/** One config, with the sources and the policy that follow from it. An edit builds the next and leaves this as it is. */
export interface Generation {
  /** The same generation with that caller's own sources, such as their saved scripts, in its `registry`. */
  of(caller: string | undefined): Generation;
  readonly config: Config;
  readonly settings: Settings;
  readonly registry: Registry;
  readonly policies: Policies;
  readonly pool: SandboxPool;
  /** What scripts may ask for beside tools and files: packages. */
  readonly service: Service;
  readonly audit: AuditLog | undefined;
  /** Changes with the settings that a running sandbox cannot take on. */
  readonly sandboxKey: string;
  /** Where a server's calls go, or a folder such as "/mnt/data" leads. It is the same in another gateway with the same entry. */
  readonly targetOf: (server: string) => Target;
  workspaceOf(caller: string | undefined): Workspace;
  /** Rejects with a "script" error that lists the script's type errors. */
  checkTypes(code: string, variables: string[], signal: AbortSignal): Promise<void>;
}

/** Keeps a generation's sources open. Release it once. */
export interface Lease {
  readonly generation: Generation;
  release(): void;
}

/** What runs need from the gateway. */
export interface Runtime {
  /** The latest generation. A run uses the one that it leased. */
  readonly generation: Generation;
  readonly store: RunStore;
  /** A digest of the working directory and the config files, which tells one host's gateway from another's. */
  readonly place: string;
  readonly keepsVariables: boolean;
  readonly tracer: Tracer | undefined;
  /** Where the console is, if one is known to be running. */
  readonly consoleUrl: string | undefined;
  /** As in a run's record. */
  readonly rootsGiven: ReadonlyMap<string, string>;
  rootsDigest(): Promise<string>;
  /** All callers take turns in it. */
  queueOf(server: string): ServerQueue;
  lease(): Lease;
}
