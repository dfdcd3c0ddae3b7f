import type { CallRecord } from "../../core/calls.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import type { Tool, ToolResult } from "../../core/source.ts";
import type { CallFiles, WorkspaceView } from "../../core/workspace.ts";
import type { Json, JsonObject } from "../../platform/json.ts";
import type { RunFiles } from "../dispatch/files.ts";
import type { Run } from "../lifecycle/run.ts";

/** Where a request comes from, as the sandbox says. */
export interface Place {
  /** The id of the call that started the saved script which makes it. */
  via?: number;
  /** The line of that script, or of the run's own. Only a run with a plan gives it. */
  line?: number;
}

/** A call as the script wrote it. */
export interface WrittenCall extends Place {
  server: string;
  tool: string;
  exact: boolean;
  args: Json[];
  kwargs: JsonObject;
  /** Set where the script may catch its failure, so that a plan must not put it off. */
  isWatched?: boolean;
  /** What watches it, such as "try". */
  watcher?: string;
  /** Set for a call in a `finally` or the like, which a plan must not drop if the script then raises. */
  isCleanUp?: boolean;
  /** Set where `paginate` asks for a page of a list. */
  isPage?: boolean;
  attachment?: unknown;

  /** The next page of an earlier result. Only the gateway sets it. */
  page?: string;
}

/** A call whose tool was found, and whose arguments fit its schema and the policy. */
export interface Call {
  readonly written: WrittenCall;
  /** Aborts when the script gives the call up, or ends. */
  readonly signal: AbortSignal;
  readonly tool: Tool;
  readonly args: JsonObject;
  /** Set while its arguments hold placeholders of writes that have not been sent. It tells them from other values. */
  readonly isOpen?: (value: Json) => boolean;
  /** The files that its arguments named when it was checked. */
  readonly files?: CallFiles;
  /** Set for a script's held change to a file, which no source is called for. */
  readonly apply?: () => void;
}

/** What the calls of one run share. */
export interface CallScope {
  readonly run: Run;
  readonly sandbox: Sandbox;
  readonly workspace: WorkspaceView;
  readonly files: RunFiles;
}

/** The number of a collected write, for which the script gets a placeholder. */
export interface Collected {
  write: number;
  /** Set if the script's next use of a file will end the stage. */
  usesFiles?: true;
}

export interface Answered {
  record: CallRecord;
  /** It stands here too, since a full journal may already have dropped it from the record. */
  result: ToolResult;
  /** Set where the result is a saved script, for the sandbox to run. */
  isScript?: boolean;
}
