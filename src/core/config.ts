import type { OwnAccount } from "./login.ts";
import type { JsonObject } from "../platform/json.ts";
import { ancestors, userFolders } from "../platform/paths.ts";
import type { Settings } from "./settings.ts";

interface Transport {
  /**
   * The gateway's variables that the server's program, or its `headersHelper`, is not given. JSON writes a set as `{}`,
   * so tools that were cached under this transport in a shell are found again under a host.
   */
  withheld?: ReadonlySet<string>;
}

export interface StdioTransport extends Transport {
  type: "stdio";
  command: string;
  args: string[];
  /** Added to the gateway's own environment. */
  env: Record<string, string>;
  cwd?: string;
}

export interface HttpTransport extends Transport {
  /** "auto" tries Streamable HTTP and then SSE. */
  type: "http" | "sse" | "auto";
  url: string;
  headers: Record<string, string>;
  /** A shell command that prints more headers as a JSON object. */
  headersHelper?: string;
  /** Where that command runs, if not in its config's folder. */
  helperCwd?: string;
  /** Added to that command's environment. */
  helperEnv?: Record<string, string>;
  oauth?: OAuthSettings;
}

/** docs/upstreams.md explains each. */
export interface OAuthSettings {
  clientId?: string;
  clientSecret?: string;
  scopes?: string[];
  callbackPort?: number;
  redirectUri?: string;
  authorizationUrl?: string;
  tokenUrl?: string;
  issuer?: string;
  resource?: string | false;
  grant?: "client_credentials";
  privateKey?: string;
  signingAlgorithm?: string;
}

/** What an entry says of its source's tools, whatever the kind of source. */
export interface Overrides {
  /** Tool globs. */
  includeTools?: string[];
  excludeTools?: string[];
  /** Tools that may run side by side: all, none, or globs. */
  parallel?: boolean | string[];
  /** Tools that count as read-only whatever their annotations say: all, none, or globs. */
  readOnly?: boolean | string[];
  /** Tools that a retry sends again instead of replaying them: all, none, or globs. */
  repeatable?: boolean | string[];
  /** Fields of results that change by themselves, so that a plan does not pause for them. */
  volatile?: string[];
  /** A result whose text matches one of these is a failure. */
  errorPatterns?: RegExp[];
  /** A built-in profile's name, or `false` for none. Left out, it is chosen by the server's own name and tools. */
  profile?: string | false;
}

/** What servers and APIs have in common. */
interface EntryConfig extends Overrides {
  name: string;
  /** The file that defined it. */
  file?: string;
  callTimeoutMs?: number;
  /** Whose credentials it is used with. */
  credentials?: "caller";
  /** No config sets this. The gateway does, when it opens the entry for one caller. */
  account?: OwnAccount;
}

/** An upstream in its normal form, whichever host's file it came from. */
export interface ServerConfig extends EntryConfig {
  transport: StdioTransport | HttpTransport;
  startTimeoutMs?: number;
}

/** An entry under `apis`, in its normal form. */
export interface ApiConfig extends EntryConfig {
  kind: "openapi" | "graphql";
  /** The URL of the description or schema, which may be a `file:` URL. Without it, GraphQL is asked for its own. */
  description?: string;
  /** Changes when the description's file does. */
  stamp?: string;
  /** Where calls go, if the entry says so. */
  baseUrl?: string;
  /** Its `url` is `baseUrl`, or else `description`. Credentials go to no other origin. */
  transport: HttpTransport;
  /** Values for the description's security schemes, by the scheme's name. */
  security: Record<string, string>;
}

/** Something that did not load. It costs only that file or server. */
export interface ConfigProblem {
  /** Names the cause and the next step. */
  message: string;
  file?: string;
  /** The server that it keeps from loading. */
  server?: string;
  /** Set where it keeps a running gateway from taking up an edit. */
  refusesEdit?: boolean;
  /** Set where an untrusted file's restrictions are faulty, so that none of them applies. */
  dropsRules?: boolean;
  /** What a team's ordinary callers get in place of `message`, which may name other callers. `false` is nothing. */
  forCallers?: string | false;
}

/** The problems as an ordinary caller of a team may see them. */
export function problemsForCallers(problems: ConfigProblem[]): ConfigProblem[] {
  return problems.flatMap((problem) =>
    problem.forCallers === false ? [] : { ...problem, message: problem.forCallers ?? problem.message },
  );
}

export interface BarredServer {
  name: string;
  reason: string;
}

export interface ConfigFile {
  path: string;
  state: "loaded" | "missing" | "untrusted" | "broken";
}

/** A folder of saved scripts, or one such file. */
export interface ScriptPlace {
  path: string;
  /** When its scripts wait for `codemode trust`. */
  needsTrust: "never" | "if tracked" | "always";
}

export interface ScriptPlaces {
  /** Where two have a script of one name, the first has it. */
  places: ScriptPlace[];
  /** Where the one user of a local gateway saves. */
  saveTo?: ScriptPlace;
}

export interface Config {
  servers: ServerConfig[];
  apis?: ApiConfig[];
  scripts?: ScriptPlaces;
  settings: Settings;
  /**
   * The owners whose default workspace this may be, nearest first: the folders up to the project's root, or a profile.
   * The first that has a workspace is taken, and else the last.
   */
  projects: string[];
  /** Every place that was looked at, in order. */
  files: ConfigFile[];
  /** The loaded files that have `http` settings, as they were written. A faulty edit is compared with them. */
  teamFiles?: Record<string, { text: string; http: JsonObject }>;
  /** The names whose tokens a refused edit took away. No JWT may take one over, since such an edit gives nothing. */
  heldNames?: string[];
  /** Other files and folders that it depends on. */
  watched?: string[];
  problems: ConfigProblem[];
  /** The moved servers that their host allows no use of here, each with the reason. That is no problem. */
  barred?: BarredServer[];
  /** Values that must never be shown or logged. */
  secrets: string[];
  /** The files that may hold such values, which scripts cannot read. */
  secretFiles?: string[];
}

/** Set for every upstream process. A gateway that finds it was started by another, and loads no upstreams. */
export const NESTED_GATEWAY_VARIABLE = "CODEMODE_NESTED";

/** The gateway's entry in a host asks for a moved server's variable NAME under this prefix. No program inherits these. */
export const FORWARDED_PREFIX = "CODEMODE_VAR_";

/**
 * Files that we or a host read as config, in whichever folder they stand: a script that wrote one could
 * grant itself powers. Match them against a path with forward slashes, dot files included, ignoring case.
 * `package.json` is not among them: its settings need `codemode trust` before they grant anything.
 */
export const CONFIG_GLOBS = [
  "**/{.mcp,mcp,mcp_config,mcp_settings,cline_mcp_settings,claude_desktop_config}.json",
  "**/{.codemoderc,.codemoderc.*,codemode.config.*}",
  "**/.config/{codemoderc,codemoderc.*}",
  "**/{.codemode,.codemode/scripts,.codemode/scripts/**}",
  "**/.claude.json",
  "**/.claude/{settings,settings.local}.json",
  "**/{.gemini,.zed,zed,.vscode,Code/User}/settings.json",
  "**/.codex/{config.toml,*.config.toml,managed_config.toml,hooks.json}",
  "**/{opencode.json,opencode.jsonc,opencode/config.json}",
  // The gateway takes approvals and restrictions from these.
  "**/.gemini/{mcp-server-enablement,trustedFolders}.json",
  "**/.gemini/{policies,policies/**}",
  "**/.cursor/{hooks,permissions,cli,cli-config}.json",
  "**/{.devin,devin}/{config,config.local}.json",
];

/** The files and folders, beyond `CONFIG_GLOBS`, that a script must never write. */
export function protectedConfigPaths(config: Config): string[] {
  // Codex keeps projects' work trees in the folder that also has its rules.
  const aboveProject = config.projects.flatMap(ancestors);
  return [
    ...Object.values(userFolders()),
    ...(config.watched ?? []).filter((path) => !aboveProject.includes(path)),
    ...[...config.files, ...(config.scripts?.places ?? [])].map(({ path }) => path),
  ];
}
