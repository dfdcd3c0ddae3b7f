// Runs, calls and questions as plain data, which is how a `RunStore` takes and gives them.
import type { ErrorCode } from "./errors.ts";
import { isObject, type Json, type JsonObject } from "../platform/json.ts";
import type { Answer, Question, Tool, ToolResult } from "./source.ts";
import type { FileChange } from "./workspace.ts";

export interface Image {
  mimeType: string;
  data: Uint8Array;
}

export interface RunError {
  code: ErrorCode;
  /** The Python exception's class, where the script raised one. */
  type?: string;
  message: string;
  /** The message with its traceback and hints. */
  text: string;
  /** The setting behind a limit or a timeout. */
  setting?: string;
  details?: JsonObject;
}

/** What a run has to tell, apart from its calls. */
export interface Account {
  printed: string;
  value?: { text: string; data?: Json };
  error?: RunError;
  images: Image[];
  files: FileChange[];
  notes: string[];
  /** Whether the run wrote files. A retry writes them again. */
  hasOtherEffects: boolean;
}

/** A run is "interrupted" when its gateway ended first. `resume` alone goes on with such a run. */
export type RunStatus = "running" | "parked" | "done" | "failed" | "interrupted";

/** How a run treats its writes. A run that goes on after an interruption keeps these. */
export interface WriteOptions {
  /** Ask before the first write, whatever the policy allows. */
  askBeforeWrites?: boolean;
  /** Collect the writes, and ask about them together, whatever the policy allows. */
  plan?: boolean;
}

export interface RunRecord {
  id: string;
  caller: string | undefined;
  session: string;
  /** A run and its retries share one journal of calls, which has the first run's id. */
  journal: string;
  /** 1 for the first run of a journal, 2 for its retry, and so on. */
  attempt: number;
  /** In milliseconds since 1970. */
  startedAt: number;
  code: string;
  timeoutSeconds: number;
  status: RunStatus;
  account: Account;
  /** Whether a reply went out before its end, so that the host may come back for the rest. */
  wasLeft: boolean;
  options?: WriteOptions;
  /** Where its session's variables are stored, and the run that the session had run before it. */
  variables?: { key: string; after?: string };
  /** A digest of the request, for as long as the host has not heard of the run and may send the request again. */
  request?: string;
}

/** "unknown" means that the call may have taken effect. "failed" means that the tool said no, or it never left. */
export type CallState = "sent" | "done" | "failed" | "unknown" | "replayed";

export type ScriptMark = { name: string; hash: string };

export interface CallRecord {
  /** Rises within a journal. Scripts see it, and pass it to `codemode.acknowledge`. */
  readonly id: number;
  readonly run: string;
  readonly tool: Pick<Tool, "server" | "name" | "effect" | "outputSchema" | "repeatable">;
  state: CallState;
  /** This and `result` are dropped when the journal is full. */
  arguments: JsonObject | undefined;
  result: ToolResult | undefined;
  error?: string;
  /** The saved script that made it. */
  script?: ScriptMark;
  /** When it was sent, counted from the start of its run, and how long it took. */
  atMs?: number;
  ms?: number;
  /** A digest of the tool and the arguments, which still tells a write from others once those are dropped. */
  key?: string;
  /** The call of an earlier run that this one replays, or sends again. */
  replaces?: number;
  /** Set once a script has said that it took this write into account. */
  acknowledged?: boolean;
}

export interface QuestionRecord {
  /** Proves that an answer is to this question. It is never shown to a script or a model. */
  token: string;
  run: string;
  caller: string | undefined;
  /** What is at stake, in a few words. */
  subject: string;
  question: Question;
  answer?: Answer;
  journal?: string;
  /** A digest of what is approved, and of where it goes. With it, an answer outlives the run that asked. */
  key?: string;
  /** In milliseconds since 1970. */
  expiresAt?: number;
}

export function isWrite(call: Pick<CallRecord, "tool">): boolean {
  return call.tool.effect !== "read";
}

export function isFinished(call: CallRecord): boolean {
  return call.state === "done" || call.state === "replayed";
}

export function hasEnded({ status }: Pick<RunRecord, "status">): boolean {
  return status !== "running" && status !== "parked";
}

/** Whether `http.approvers` keeps the run's own caller from allowing this. They may still refuse. */
export function isForOthers({ approval }: Question): boolean {
  return isObject(approval) && approval.byOthers === true;
}

export function isRefusal({ action, content }: Answer): boolean {
  return action !== "accept" || content?.decision === "deny";
}
