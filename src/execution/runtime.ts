import type { Audit } from "../core/audit.ts";
import type { SandboxPool, Service } from "../core/sandbox.ts";
import type { Settings } from "../core/settings.ts";
import type { Workspace } from "../core/workspace.ts";
import type { Registry } from "../discovery/registry.ts";
import type { Mailbox } from "./questions.ts";

/** What execution needs from the rest of the gateway. A config edit can replace any part, so none is kept. */
export interface Runtime {
  readonly settings: Settings;
  readonly registry: Registry;
  readonly pool: SandboxPool;
  /** What scripts may ask for beside tools and files: the network, packages. */
  readonly service: Service;
  readonly audit: Audit | undefined;
  readonly mailbox: Mailbox;
  /** The name of the source behind `codemode.ask_llm`. */
  readonly llmSource: string;
  /** Changes with the settings that a running sandbox cannot take on. */
  readonly sandboxSettingsKey: string;
  workspaceOf(caller: string | undefined): Workspace;
  /** Rejects with a "script" error that lists the script's type errors. */
  checkTypes(code: string, variables: string[], signal: AbortSignal): Promise<void>;
}
