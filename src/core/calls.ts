// A call as a row of the ledger. Only `move`, in ledger/transitions.ts, changes a row's state.
import type { JsonObject } from "../platform/json.ts";
import type { PlannedWrite } from "./plan.ts";
import type { Route } from "./questions.ts";
import type { Tool, ToolResult } from "./source.ts";
import type { Digests } from "./workspace.ts";

/** docs/runs.md explains each. "unknown" means that the write may have taken effect. */
export type CallState =
  | "proposed"
  | "approved"
  | "refused"
  | "skipped"
  | "sent"
  | "done"
  | "failed"
  | "unknown";

/** Why a call was not sent. docs/policy.md explains each. */
export type Refusal = "limited" | "invalid" | "denied" | "held" | "declined" | "unsent";

/** How a call came to be sent, or not. All but the verdict is set only where a person decided. */
export interface Decision {
  verdict: "allowed" | "approved" | Refusal;
  by?: string;
  route?: Route;
  /** In milliseconds since 1970. */
  at?: number;
  /** A digest of the token of the question that they answered. */
  question?: string;
  /** Set where they allowed the tool for the rest of the run. */
  isForRun?: boolean;
}

export type ScriptMark = { name: string; hash: string };

export interface CallRecord extends Pick<PlannedWrite, "placeholders" | "diffs"> {
  /** Unique within a job, and the same in all its tries. Scripts see it, and pass it to `codemode.acknowledge`. */
  readonly id: number;
  /** The try that proposed it last. */
  readonly run: string;
  readonly tool: Pick<Tool, "server" | "name" | "effect" | "outputSchema" | "repeatable">;
  /** The id of the `Target` that it is for. Version 1 of the store did not record it. */
  readonly target?: string;
  readonly state: CallState;
  /** Until it is sent, these may hold placeholders. A full journal drops them and `result` from memory. */
  arguments: JsonObject | undefined;
  /** A digest of each file that its arguments name. */
  files?: Digests;
  /** Set for a script's own change to a file. That is no call, so it is never replayed and no script sees it. */
  readonly isFileChange?: true;
  /** A digest of the tool, the arguments and the files, which still tells a write from others once those are dropped. */
  key?: string;
  /** The calls whose results fill in its placeholders. */
  needs?: number[];
  /** The saved script that made it. */
  script?: ScriptMark;
  decision?: Decision;
  /** Its place among the job's calls, in the order in which they were sent. */
  order?: number;
  /** When it was sent, counted from the start of its try, and how long it took. */
  atMs?: number;
  ms?: number;
  result?: ToolResult;
  /** About the size of its result. */
  bytes?: number;
  error?: string;
  /** The call of an earlier try that this one sends again. */
  replaces?: number;
  /** The last try that was given its result without sending it. */
  replayedBy?: string;
  /** Set once a script has said that it took this write into account. */
  acknowledged?: boolean;
}

export function isWrite(call: Pick<CallRecord, "tool">): boolean {
  return call.tool.effect !== "read";
}

export function isSentCall(row: Pick<CallRecord, "state" | "isFileChange">): boolean {
  return wasSent(row) && !row.isFileChange;
}

/** Whether it has left the gateway, whatever came of it. */
export function wasSent({ state }: Pick<CallRecord, "state">): boolean {
  return state === "sent" || state === "done" || state === "failed" || state === "unknown";
}
