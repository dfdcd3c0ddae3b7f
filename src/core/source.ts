import type { Json, JsonObject } from "../platform/json.ts";
import { remembered } from "../platform/maps.ts";
import type { LastUses, Use } from "./health.ts";
import type { Leeway } from "./leeway.ts";
import type { FileUse, WorkspaceView } from "./workspace.ts";

export interface Tool extends FileUse {
  /** The name of its source. */
  server: string;
  name: string;
  title?: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  /** What a call may do. A missing annotation counts as "destructive". */
  effect: "read" | "write" | "destructive";
  /** Set where only a guessed profile says that the tool reads. Policy then goes by this, the server's own word. */
  judgedAs?: Tool["effect"];
  /** For a tool whose calls differ, such as a raw HTTP request. `effect` is then the least that a call may do. */
  effectOf?(args: JsonObject): Tool["effect"];
  /** For a call that does the work of other tools of its source, such as a raw query. Policy judges those too. */
  partsOf?(args: JsonObject): { tool: string; args: JsonObject }[];
  /** What is wrong with arguments that fit the schema. Each message follows its argument's name. */
  check?(args: JsonObject): { key: string; message: string }[];
  /** A dict parameter whose `fields` are parameters too. They are moved out of it, so that rules see one form. */
  bundle?: { key: string; fields: string[] };
  /** Set for an operation of an OpenAPI description. */
  leeway?: Leeway;
  /** For such an operation. Each `{…}` in the path holds the key of an argument. */
  route?: { method: string; path: string };
  /** Set where the server does not say whether the tool only reads. */
  isUnannotated?: boolean;
  /** Set where the server says that the tool reaches nothing outside its own world (`openWorldHint: false`). */
  isClosedWorld?: boolean;
  /** Set where the server wants a person to approve each call, whatever the host's rules allow. */
  isInteractive?: boolean;
  /** The keys of its `_meta` that are about MCP Apps. */
  appMeta?: JsonObject;
  /** What a profile knows of the result's form. */
  hint?: string;
  /** Whether the server takes calls to it only as MCP tasks. */
  needsTask?: boolean;
  /** Whether calls may run side by side. Others to the same source run one at a time, in order. */
  parallel: boolean;
  /** Whether a retry sends it again instead of replaying it, as suits a browser's navigation. */
  repeatable?: boolean;
  /** The fields of its results that change by themselves, as its entry names them. */
  volatile?: string[];
  /** The tool as its source lists it, before the entry's overrides. */
  declared?: Tool;
  /** Set for a saved script: the hash of its file. A call gives its source, which the sandbox then runs. */
  script?: string;
  /** Made by the gateway for something that is no tool upstream, such as reading a resource. */
  synthetic?: boolean;
  /** A function with no schema. Its arguments are `{ args, kwargs }`, as the script wrote them. */
  variadic?: boolean;
}

/** An MCP content block. Types that we do not know are passed on. */
export type ContentBlock = JsonObject & { type: string };

export interface ToolResult {
  content: ContentBlock[];
  structuredContent?: Json;
  isError?: boolean;
  /** With `isError`: the call raises, yet it may have taken effect, so a retry does not send it again unasked. */
  mayHaveRun?: boolean;
  /** The `_meta` of the answer, where an app may need it. No script sees it. */
  meta?: JsonObject;
  /** The HTTP status of an API's answer. */
  status?: number;
  /** The headers of an API's answer, by their names in lower case, without cookies and keys. */
  headers?: Record<string, string>;
  /** What an API's Link header says: the next page's path and query, or that there is none. */
  paging?: { next: string } | "last" | "unlinked" | "elsewhere";
  /** The headers in which an API points to its next page in a way of its own, such as X-Next-Cursor. */
  cursors?: Record<string, string>;
}

/** The argument that holds `paging.next`. Only the gateway adds it: no API's schema lets a script give it. */
export const NEXT_PAGE = "@page";

export interface Prompt {
  name: string;
  title?: string;
  description?: string;
  arguments?: { name: string; description?: string; required?: boolean }[];
}

/** What a source offers. It is replaced when it changes, never edited, so it can key a cache. */
export interface Listing {
  tools: Tool[];
  /** The tools that the server keeps for its own app. They stand apart, so that nothing finds them by mistake. */
  appTools?: Tool[];
  prompts: Prompt[];
  instructions?: string;
  /** The name that a server gives itself. */
  ownName?: string;
  /** The profile that applies. */
  profile?: string;
  /** Tools that were declared but cannot be called: why, by name. */
  refused?: ReadonlyMap<string, string>;
  /** What the user should know of these tools. */
  notices?: string[];
  /** Changes to tools that wait for the user. */
  changes?: ToolChange[];
  /** Read from disk and not yet confirmed by the server. */
  cached: boolean;
}

/** The listing, marked as one that may be out of date. */
export const asCached = remembered((listing: Listing): Listing => ({ ...listing, cached: true }));

export interface ToolChange {
  tool: string;
  before: string;
  after: string;
  accept(): Promise<void>;
}

/** Whether a source is open for calls. Its health comes from `lastUses`. */
export type SourceStatus =
  | { state: "idle" | "starting" }
  | { state: "ready"; startMs: number }
  | { state: "failed"; reason: string; needsAccount?: boolean };

export const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** A question for the user, as MCP's `elicitation/create` has it. */
export type Question = JsonObject & { message: string };
export type Answer = { action: "accept" | "decline" | "cancel"; content?: JsonObject };
/** `isWhole` is set where a person saw the form with its defaults. None is then added to what they sent. */
export type FormAnswer = Answer & { isWhole?: boolean };

/** A folder that the host works in, as MCP's `roots/list` has it. */
export type Root = { uri: string; name?: string };

export type TraceContext = { traceparent?: string; tracestate?: string };

export interface CallContext {
  /** Who makes the call. It is undefined for the one user of a local gateway. */
  caller: string | undefined;
  /** Aborts when the run stops or gives up on this call. */
  signal: AbortSignal;
  /** The same object for every call of one run, to key what is counted by run. */
  run: object;
  /** How long the run may still take. */
  endsInMs(): number;
  /** The run's time limit, if that is what has stopped it. */
  timedOutAfterMs?(): number | undefined;
  workspace: WorkspaceView;
  /** What travels beside the arguments, and is neither shown nor recorded. */
  attachment?: unknown;
  /** W3C trace context, to be passed on with the call. */
  trace?: TraceContext;
  onProgress(progress: Progress): void;
  ask(question: Question): Promise<FormAnswer>;
}

/** Anything with tools: an upstream, the library's functions, entrypoints, built-ins. */
export interface ToolSource {
  readonly name: string;
  /** The Python globals that reach it: its own name as an object, each tool as a function, or "none" but `codemode`. */
  readonly exposure: "object" | "functions" | "none";
  /** Set for the sources behind `codemode`'s own functions, scripts' HTTP and files, and saved scripts. */
  readonly role?: "own" | "net" | "files" | "scripts";
  /** Set where `load` starts no server, so that it is worth waiting for before the tools are described. */
  readonly isQuickToList?: boolean;
  /** While this is true, scripts and the description do not see it at all. */
  isVacant?(): boolean;
  status(): SourceStatus;
  /** What is known now, without starting anything. */
  listing(): Listing | undefined;
  /**
   * Starts the source if need be, and gives its live listing. Rejects with an "upstream" error.
   * A `background` start is one that nobody waits for yet: it takes its turn among the others. With `refresh`, a
   * server that is running is asked for its tools again.
   */
  load(options?: { background?: boolean; refresh?: boolean }): Promise<Listing>;
  /**
   * Tries the server now, with a request that cannot act. With `testsKey`, it also finds out whether that request needs
   * the key. It rejects if the source cannot be loaded.
   */
  probe?(options?: { testsKey?: boolean }): Promise<Use>;
  /** What its last real uses showed. It starts nothing. A source that cannot be down leaves it out. */
  lastUses?(): Promise<LastUses>;
  /** The last use by any gateway of this store, if that use failed. */
  storedFailure?(): Promise<Use | undefined>;
  /** Gives a promise where `listing` has yet to be compared with what the user has accepted. It starts no server. */
  comparePins?(): Promise<void> | undefined;
  /** A result with `isError` is the tool saying no. A rejection is a `CodemodeError`. */
  call(tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult>;
  /** For a source that answers to any attribute path: the tool for a dotted path. */
  toolAt?(path: string): Tool;
  getPrompt?(name: string, args: Record<string, string>): Promise<JsonObject>;
  /** An MCP server's resources in its own words. The policy is not asked, so this is only for the pages of apps. */
  resources?: { list(): Promise<JsonObject[]>; read(uri: string): Promise<Json | undefined> };
  /** Where its caller connects their account, if they have yet to. */
  accountPage?(): Promise<string | undefined>;
  /** The host's roots have changed. */
  rootsChanged?(): void;
  close(): Promise<void>;
}

/** With those that only an app may call. */
export function allToolsOf({ tools, appTools }: Pick<Listing, "tools" | "appTools">): Tool[] {
  return appTools ? [...tools, ...appTools] : tools;
}

export function fullName(tool: Pick<Tool, "server" | "name">): string {
  return `${tool.server}.${tool.name}`;
}

/** For a reply that treats a tool as a write only because its server does not say. Otherwise it is empty. */
export function readOnlyAdvice(tool: Tool): string {
  if (!tool.isUnannotated || (tool.judgedAs ?? tool.effect) === "read") return "";
  return `${tool.server} does not say whether ${tool.name} only reads. If it does, the user can list it under "readOnly" in the server's entry.`;
}

/** The tool as it counts for this call. A raw mutation takes its turn among its source's other writes. */
export function classed(tool: Tool, args: JsonObject): Tool {
  if (tool.leeway?.namesFiles(args)) tool = { ...tool, usesFiles: true };
  const effect = tool.effectOf?.(args) ?? tool.effect;
  return effect === tool.effect ? tool : { ...tool, effect, parallel: tool.parallel && !tool.partsOf };
}
