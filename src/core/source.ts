import type { Json, JsonObject } from "./json.ts";
import type { WorkspaceView } from "./workspace.ts";

export interface Tool {
  /** The name of its source. */
  server: string;
  name: string;
  title?: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  /** What a call may do. A missing annotation counts as "destructive". */
  effect: "read" | "write" | "destructive";
  /** Whether calls may run side by side. Others to the same source run one at a time, in order. */
  parallel: boolean;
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
}

export interface Prompt {
  name: string;
  title?: string;
  description?: string;
  arguments?: { name: string; description?: string; required?: boolean }[];
}

/** What a source offers. It is replaced when it changes, never edited, so it can key a cache. */
export interface Listing {
  tools: Tool[];
  prompts: Prompt[];
  instructions?: string;
  /** Tools that were declared but cannot be called: why, by name. */
  refused?: ReadonlyMap<string, string>;
  /** Read from disk and not yet confirmed by the server. */
  cached: boolean;
}

export type SourceStatus =
  | { state: "idle" | "starting" }
  | { state: "ready"; startMs: number }
  | { state: "failed"; reason: string };

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** A question for the user, as MCP's `elicitation/create` has it. */
export type Question = JsonObject & { message: string };
export type Answer = { action: "accept" | "decline" | "cancel"; content?: JsonObject };

/** A folder that the host works in, as MCP's `roots/list` has it. */
export type Root = { uri: string; name?: string };

export interface CallContext {
  /** Aborts when the run stops or gives up on this call. */
  signal: AbortSignal;
  /** The same object for every call of one run, to key what is counted by run. */
  run: object;
  workspace: WorkspaceView;
  onProgress(progress: Progress): void;
  ask(question: Question): Promise<Answer>;
}

/** Anything with tools: an upstream, the library's functions, entrypoints, built-ins. */
export interface ToolSource {
  readonly name: string;
  /** The Python globals that reach it: its own name as an object, each tool as a function, or "none" but `codemode`. */
  readonly exposure: "object" | "functions" | "none";
  status(): SourceStatus;
  /** What is known now, without starting anything. */
  listing(): Listing | undefined;
  /**
   * Starts the source if need be, and gives its live listing. Rejects with an "upstream" error.
   * A `background` start is one that nobody waits for yet: it takes its turn among the others.
   */
  load(options?: { background?: boolean }): Promise<Listing>;
  /** A result with `isError` is the tool saying no. A rejection is a `CodemodeError`. */
  call(tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult>;
  /** For a source that answers to any attribute path: the tool for a dotted path. */
  toolAt?(path: string): Tool;
  getPrompt?(name: string, args: Record<string, string>): Promise<JsonObject>;
  /** The host's roots have changed. */
  rootsChanged?(): void;
  close(): Promise<void>;
}

export function fullName(tool: Pick<Tool, "server" | "name">): string {
  return `${tool.server}.${tool.name}`;
}
