import type { JsonObject } from "./json.ts";
import { DEFAULT_LIMITS, type Limits } from "./limits.ts";

export interface Mount {
  /** Seen in the sandbox as `/mnt/<name>`. */
  name: string;
  path: string;
  mode: "ro" | "rw" | "overlay";
}

/** `server.tool` globs, `@write` and `@destructive`. */
export interface PolicyRules {
  deny: string[];
  ask: string[];
  allow: string[];
}

export interface EntrypointTool {
  /** `<file>:<function or export>`. */
  entrypoint: string;
  description?: string;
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
  /** Rules for a caller, on top of everyone's. */
  policies: Record<string, PolicyRules>;
  /** MB resident in one caller's sandboxes. */
  maxCallerMemory?: number;
  /** MB resident in all callers' sandboxes. */
  maxTotalMemory?: number;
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
  /** One entry for each file that sets a policy. The strictest answer wins, so none loosens another. */
  policies: PolicyRules[];
  readOnly: boolean;
  audit: boolean;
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
  audit: true,
  http: { tokens: {}, allowedHosts: [], allowedOrigins: [], policies: {} },
};
