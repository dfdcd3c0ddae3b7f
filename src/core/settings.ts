import type { JsonObject } from "../platform/json.ts";
import type { HostPolicy } from "./host-rules.ts";
import { DEFAULT_LIMITS, type Limits } from "./limits.ts";

export interface Mount {
  /** Seen in the sandbox as `/mnt/<name>`. */
  name: string;
  path: string;
  mode: "ro" | "rw" | "overlay";
}

/** A `server.tool` glob, `@write` or `@destructive`, alone or with tests that the arguments must all meet. */
export type Rule = string | { tool: string; args?: JsonObject };

export interface PolicyRules {
  deny: Rule[];
  ask: Rule[];
  allow: Rule[];
  /** The one caller whom they bind, on top of everyone's rules. */
  caller?: string;
  /** The file that has them. */
  source?: string;
  /** Whether `@write` and `@destructive` under `ask` leave out the tools that the host has approved. */
  hostApprovals?: boolean;
  /** Whether the gateway puts the host's usual question, where the host runs `execute_code` without it. */
  askForHost?: boolean;
  /** Set for the rules that are read from a host's own settings. */
  host?: HostPolicy;
}

export interface EntrypointTool {
  /** `<file>:<function or export>`. */
  entrypoint: string;
  description?: string;
  /** Whether a session's calls share one process. */
  warm?: boolean;
  /** `env` holds the granted variables with their values. */
  capabilities: { write: boolean; net: true | string[]; env: Record<string, string> };
}

export interface HttpSettings {
  /** Caller name to bearer token. */
  tokens: Record<string, string>;
  jwt?: { issuer: string; audience: string; jwksUrl?: string; callerClaim?: string };
  /** The URL at which callers reach `/mcp`, where a proxy stands between. */
  publicUrl?: string;
  allowedHosts: string[];
  allowedOrigins: string[];
  /** The first encrypts callers' accounts. The others only decrypt, which lets a key be replaced. */
  secretKeys?: string[];
  /** Callers who see all callers' runs and approvals in the console, and can stop any run. */
  admins?: string[];
  /** With these, a caller's approvals must come from one of them who is not that caller. */
  approvers?: string[];
  /** The client with which the console signs people in at the issuer of `jwt`. */
  oidc?: { clientId: string; clientSecret?: string };
  /** MB resident in one caller's sandboxes. */
  maxCallerMemory?: number;
  /** MB resident in all callers' sandboxes. */
  maxTotalMemory?: number;
}

/** Whether a header can carry the token. */
export function isSendable(token: string): boolean {
  return /^[!-~]+$/.test(token);
}

export function hasAuthentication({ tokens, jwt }: HttpSettings): boolean {
  return jwt !== undefined || Object.keys(tokens).length > 0;
}

export function httpSecrets({ tokens = {}, secretKeys = [], oidc }: Partial<HttpSettings>): string[] {
  return [...Object.values(tokens), ...secretKeys, oidc?.clientSecret ?? []].flat();
}

export interface LlmSettings {
  baseUrl: string;
  model: string;
  apiKey?: string;
  /** The budget of `codemode.ask_llm` calls in one run. */
  maxCalls?: number;
}

/** Settings in their normal form: merged, defaulted, variables expanded, paths absolute. */
export interface Settings extends Limits {
  state: "session" | "fresh";
  outputDir?: string;
  files: string[];
  mounts: Mount[];
  allowNet: true | string[];
  packages: string[];
  /** `true` covers Pyodide's own builds and our allowlist; a list adds index packages to those. */
  autoLoadPackages: boolean | string[];
  /** A mirror of Pyodide's own builds. */
  pyodideMirror?: string;
  /** A package index, in place of the one that the user's pip set-up names. */
  packageIndex?: string;
  env: Record<string, string>;
  globals: JsonObject;
  typeCheck: boolean;
  denoPath?: string;
  tools: Record<string, EntrypointTool>;
  /** Folders of saved scripts, in place of the usual two. `Config.scripts` has them in their normal form. */
  scripts?: string[];
  /** Globs of the tools that a host gets beside `execute_code`. */
  expose?: string[];
  /** One entry for each `policy`, and for each caller in an `http.policies`. The strictest answer wins, so none loosens another. */
  policies: PolicyRules[];
  readOnly: boolean;
  /** The file that sets `readOnly`. */
  readOnlySource?: string;
  /** With "plan", the writes that the policy asks about are collected and asked about together. */
  approve: "call" | "plan";
  /** Whether a question that the host cannot ask is opened in the user's browser. */
  openApprovals?: boolean;
  /** Whether a new or changed tool waits for `codemode trust`. */
  pinTools: boolean;
  audit: boolean;
  /** Seconds that the audit log keeps an event. Left out, only `maxAuditSize` drops events. */
  auditRetention?: number;
  /** "memory" or a PostgreSQL URL. Left out, runs are kept in SQLite, or in memory if `audit` is off. */
  store?: string;
  http: HttpSettings;
  llm?: LlmSettings;
}

export const DEFAULT_SETTINGS: Settings = {
  ...DEFAULT_LIMITS,
  state: "session",
  files: [],
  mounts: [],
  allowNet: [],
  packages: [],
  autoLoadPackages: false,
  env: {},
  globals: {},
  typeCheck: false,
  tools: {},
  policies: [],
  readOnly: false,
  approve: "call",
  pinTools: false,
  audit: true,
  http: { tokens: {}, allowedHosts: [], allowedOrigins: [] },
};
