import type { CodemodeError } from "./errors.ts";
import type { Json, JsonObject } from "../platform/json.ts";
import type { Limits } from "./limits.ts";

/** A message from the sandbox. `params` has passed its method's schema in `schemas/sandbox`. */
export interface GuestRequest<Params> {
  params: Params;
  body: Uint8Array;
  /** Aborts when the script gives up on this request, or its run ends. */
  readonly signal: AbortSignal;
}

/** The reason of a request's `signal` when the script has ended without giving the request up. */
export const SCRIPT_ENDED = new DOMException("The script has ended.", "AbortError");

/** Bulk data goes in `body`, where nothing escapes or parses it. */
export interface GuestReply {
  result?: unknown;
  body?: Uint8Array | string;
}

/** A thrown `CodemodeError` reaches the script as the matching Python exception. */
export type Handler = (request: GuestRequest<never>) => GuestReply | void | Promise<GuestReply | void>;

/** All that a script can ask of the gateway, by method. */
export type Service = Record<string, Handler>;

/** A Python global that leads to a source. */
export interface Binding {
  /** Absent where only `codemode.servers[...]` reaches it. */
  global?: string;
  server: string;
  /** Set for a bare function. */
  tool?: string;
  /** Set where any attribute path is a call, as for the library's `proxyTools`. */
  proxy?: boolean;
}

/** What a sandbox is told once, before its first run. */
export interface SessionSetup {
  /** With "fresh", no advice tells the script to use this run's variables in the next. */
  state?: "session" | "fresh";
  globals: JsonObject;
  env: Record<string, string>;
  recursionLimit: number;
  maxNesting: number;
  /** The folders that the gateway serves, such as `/workspace` and `/mnt/data`. */
  folders: string[];
  /** Those folders by their host paths, under which a script may name them too. */
  hostFolders?: Record<string, string>;
  /** Packages to load before the first script. */
  packages: string[];
  autoLoadPackages: boolean;
}

/** The set-up of a sandbox that is no session's: it has the limits, and only what `more` adds. */
export function bareSetup(
  { recursionLimit, maxNesting }: Limits,
  more: Partial<SessionSetup> = {},
): SessionSetup {
  const nothing = { globals: {}, env: {}, folders: [], packages: [], autoLoadPackages: false };
  return { recursionLimit, maxNesting, ...nothing, ...more };
}

export interface Script {
  code: string;
  /** Sent with the first run, and whenever the sources have changed. */
  bindings?: Binding[];
  /** The room for the value's text. */
  maxValueChars: number;
  /** Whether to give the value as data too. */
  wantsData: boolean;
  /** Set where writes may be collected for a plan. It is what leads a placeholder in a call's arguments. */
  plan?: string;
  /** Only parse and check the script. */
  checkOnly?: boolean;
  /** Has the session's variables saved after the run, up to this size. */
  save?: { run: string; maxBytes: number };
  /** Done in place of `code`: takes in the variables that `run.variables` gives. The notes name those that it could not. */
  restore?: { keepsSince?: number };
  /** Done in place of `code`. The value's text is its result, as JSON. */
  task?: WorkerTask;
}

export type WorkerTask = LocalToolTask | OwnTask;

/**
 * Reads saved scripts' signatures, makes a saved script of a run's code, resolves a package, compiles a wheel, or
 * writes a part of a call's result as text.
 */
export type OwnTask =
  | { outline: string[] }
  | { wrap: string; summary: string; servers: string[] }
  | { resolve: object }
  | { compile: true }
  | { textOf: number; path: (string | number)[] };

/** Imports a local tool's module, to read the schemas of some functions or to call one. */
export type LocalToolTask = { file: string } & (
  | { describe: string[] }
  | { call: { target: string; arguments: JsonObject; workspace: string } }
);

/** How the script ended, by its own account. */
export interface ScriptEnd {
  value?: { text: string; data?: Json };
  /** `text` is the traceback with its hints; `code` is set where the gateway raised the error. */
  error?: { type: string; message: string; text: string; code?: string; setting?: string };
  notes: string[];
  /** After a `checkOnly` run: the names that the session has defined. */
  variables?: string[];
}

export interface Walls {
  deno: boolean;
  landlock: boolean;
  seccomp: boolean;
  rlimits: boolean;
  /** The system's sandbox of macOS. It is left out elsewhere. */
  seatbelt?: boolean;
}

/** One confined process. It serves one session, one run at a time. */
export interface Sandbox {
  readonly pid: number;
  readonly walls: Walls;
  /** Why it is no longer running. */
  readonly death: CodemodeError | undefined;
  /**
   * Runs a script, answering it from `service` until it ends. When `signal` aborts, the script is
   * interrupted, and killed if it does not stop. Rejects only when the sandbox has died.
   */
  run(script: Script, service: Service, signal: AbortSignal): Promise<ScriptEnd>;
  /** Resolves once the script has sent all that it can without a further reply, or its run has ended. */
  untilIdle(): Promise<void>;
  /** Hears the variables that a script's `save` asked for. They come after its run has ended. */
  onVariables?: (variables: { run: string; bytes: Uint8Array }, isWhole: boolean) => void;
  /** Resolves when the last run's variables have come, or will not. */
  untilSaved(): Promise<void>;
  close(): Promise<void>;
}

export interface SandboxPool {
  /** A sandbox that has never run a script. */
  take(setup: SessionSetup): Promise<Sandbox>;
  close(): Promise<void>;
}
