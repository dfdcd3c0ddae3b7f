import type { Decision } from "../../core/audit.ts";
import type { Json, JsonObject } from "../../platform/json.ts";
import type { Release, ServerQueue, Turn } from "../../platform/queue.ts";
import type { CallRecord, ScriptMark } from "../../core/records.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import type { Tool, ToolResult } from "../../core/source.ts";
import type { WorkspaceView } from "../../core/workspace.ts";
import type { Approvals } from "../approvals/approvals.ts";
import type { Run } from "../run.ts";
import type { Runtime } from "../runtime.ts";
import type { Journal } from "./journal.ts";
import type { ReplayLine } from "./replay-line.ts";
import type { Suspects } from "./suspects.ts";

/** A call as the script wrote it. */
export interface WrittenCall {
  server: string;
  tool: string;
  exact: boolean;
  args: Json[];
  kwargs: JsonObject;
  /** Set where the script may catch its failure, so that a plan must not put it off. */
  isWatched?: boolean;
  attachment?: unknown;
  /** The id of the call that started the saved script which makes this one. */
  via?: number;
  /** The next page of an earlier result. Only the gateway sets it. */
  page?: string;
}

/** What the calls of one caller share. */
export interface CallScope {
  readonly runtime: Runtime;
  readonly journal: Journal;
  queueOf(server: string): ServerQueue;
}

/** What the calls of one run share. */
export interface RunCalls {
  readonly run: Run;
  readonly caller: CallScope;
  readonly sandbox: Sandbox;
  readonly workspace: WorkspaceView;
  readonly approvals: Approvals;
  /** How many calls the run has started: in all, and in the second that began at `secondMs`. */
  readonly started: { total: number; secondMs: number; inSecond: number };
  readonly replayLine: ReplayLine;
  readonly suspects: Suspects;
  /** The saved scripts that the run has started, by the id of the call. */
  readonly scripts: Map<number | undefined, ScriptMark>;
  /** The accounts that the user has been asked to connect, by server. */
  readonly invitations: Map<string, Promise<void>>;
  readonly writesInFlight: Set<Promise<unknown>>;
  plan?: Collector;
}

/** A call on its way through the gate. The checks fill in its fields, in the order in which they stand here. */
export interface Call {
  readonly written: WrittenCall;
  /** Aborts when the script gives the call up, or ends. */
  readonly signal: AbortSignal;
  /** Its place among the run's calls to the same server. */
  readonly turn: Turn;
  /** Tells the other calls of a retry that this one is being compared with the journal. */
  markArrived?(): void;
  tool: Tool;
  args: JsonObject;
  /** Set while its arguments hold placeholders of writes that have not been sent. */
  isOpen?: boolean;
  /** Set when a plan sends it: the call as it was collected. */
  planned?: Call;
  /** Set once a plan has taken it. */
  collected?: Promise<Answered | Collected>;
  /** The call of an earlier try that this one replays, or sends again. */
  earlier?: CallRecord;
  decision: Decision;
  /** Gives up its place in the server's queue. */
  leaveQueue?: Release;
  record: CallRecord;
}

/** What the gate's checks need of a run's plan. */
export interface Collector {
  /** `value` with the placeholders of writes that have been sent filled in. */
  fill<Value extends Json>(value: Value): Value;
  hasPlaceholder(value: Json): boolean;
  /** Whether the read must wait until the stage has been sent. */
  holdsUp(read: Call): boolean;
  /** Whether it collects a write, which the policy may or may not ask about. */
  takes(isAsked: boolean): boolean;
  collect(write: Call, isAsked: boolean): Promise<Answered | Collected>;
  settle(): Promise<unknown>;
}

/** The number of a collected write, for which the script gets a placeholder. */
export interface Collected {
  write: number;
}

export interface Answered {
  record: CallRecord;
  /** It stands here too, since a full journal may already have dropped it from the record. */
  result: ToolResult;
  /** Set where the result is a saved script, for the sandbox to run. */
  isScript?: boolean;
}
