import { userFolders } from "./paths.ts";
import type { Settings } from "./settings.ts";

export interface StdioTransport {
  type: "stdio";
  command: string;
  args: string[];
  /** Added to the gateway's own environment. */
  env: Record<string, string>;
  cwd?: string;
}

export interface HttpTransport {
  /** "auto" tries Streamable HTTP and then SSE. */
  type: "http" | "sse" | "auto";
  url: string;
  headers: Record<string, string>;
  /** A shell command that prints more headers as a JSON object. */
  headersHelper?: string;
  oauth?: { clientId?: string; clientSecret?: string; scopes?: string[]; callbackPort?: number };
}

/** An upstream in its normal form, whichever host's file it came from. */
export interface ServerConfig {
  name: string;
  /** The file that defined it. */
  file?: string;
  transport: StdioTransport | HttpTransport;
  /** Tool globs. */
  includeTools?: string[];
  excludeTools?: string[];
  /** Tools that may run side by side: all, none, or globs. */
  parallel?: boolean | string[];
  /** Tools that count as read-only whatever their annotations say: all, none, or globs. */
  readOnly?: boolean | string[];
  callTimeoutMs?: number;
  startTimeoutMs?: number;
}

/** Something that did not load. It costs only that file or server. */
export interface ConfigProblem {
  /** Names the cause and the next step. */
  message: string;
  file?: string;
  /** The server that it keeps from loading. */
  server?: string;
}

export interface ConfigFile {
  path: string;
  state: "loaded" | "missing" | "untrusted" | "broken";
}

export interface Config {
  servers: ServerConfig[];
  settings: Settings;
  /** Every place that was looked at, in order. */
  files: ConfigFile[];
  problems: ConfigProblem[];
  /** Values that must never be shown or logged. */
  secrets: string[];
}

/** Set for every upstream process. A gateway that finds it was started by another, and loads no upstreams. */
export const NESTED_GATEWAY_VARIABLE = "CODEMODE_NESTED";

/**
 * Files that we or a host read as config, in whichever folder they stand: a script that wrote one could
 * grant itself powers. Match them against a path with forward slashes, dot files included, ignoring case.
 * `package.json` is not among them: its settings need `codemode trust` before they grant anything.
 */
export const CONFIG_GLOBS = [
  "**/{.mcp,mcp,mcp_config,mcp_settings,cline_mcp_settings,claude_desktop_config}.json",
  "**/{.codemoderc,.codemoderc.*,codemode.config.*}",
  "**/.config/{codemoderc,codemoderc.*}",
  "**/.claude.json",
  "**/.claude/{settings,settings.local}.json",
  "**/{.gemini,.zed,zed,.vscode,Code/User}/settings.json",
  "**/.codex/config.toml",
  "**/opencode.{json,jsonc}",
];

/** The files and folders, beyond `CONFIG_GLOBS`, that a script must never write. */
export function protectedConfigPaths(config: Config): string[] {
  return [...Object.values(userFolders()), ...config.files.map((file) => file.path)];
}
