// A call as a row of the ledger, with its key and its text. Only `move`, in ledger/transitions.ts, changes its state.
import { createHash } from "node:crypto";
import {
  isObject,
  type Json,
  type JsonObject,
  stringifyJson,
  withShortestNumbers,
} from "../platform/json.ts";
import { clip, formatNumber } from "../platform/text.ts";
import { spelledOut } from "../platform/unseen.ts";
import type { WriteFacts } from "./plan.ts";
import type { Route } from "./questions.ts";
import { fullName, type Tool, type ToolResult } from "./source.ts";
import type { Digests } from "./workspace.ts";

const SHOWN_CALLS = 5;
const ARGUMENT_CHARS = 100;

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
export type Refusal = "limited" | "invalid" | "denied" | "held" | "declined" | "skipped" | "unsent";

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
  /** Why they denied or skipped it, in their own words. */
  reason?: string;
  /** The number of a skipped write in the plan that showed it. */
  number?: number;
  /** Set where it is skipped only because it needs a write that they skipped. */
  isDependent?: boolean;
  /** Set where they skipped all of a plan, which ends its run as a denial does. */
  endsRun?: boolean;
}

export type ScriptMark = { name: string; hash: string };

export interface CallRecord extends WriteFacts {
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
  /** Set where a plan made a read again: the id of the original. Such a row is never replayed, and no script sees it. */
  readonly checks?: number;
  /** Set for a read whose result a plan could not go on with. A retry reads it anew. */
  isOutdated?: true;
  /** A digest of the tool, the arguments and the files, which still tells a write from others once those are dropped. */
  key?: string;
  /** The calls whose results fill in its placeholders. */
  needs?: number[];
  /** While it holds placeholders: its arguments as the sandbox gave them, and the row of each write that they name. */
  unfilled?: { arguments: JsonObject; rows: Record<number, number> };
  /** The saved script that made it. */
  script?: ScriptMark;
  decision?: Decision;
  /** Its place among the job's calls, in the order in which they were sent. */
  order?: number;
  /** Its place among the writes that were asked about together. A file change can come before a row with a lower id. */
  place?: number;
  /** Set for a read that ran ahead of a plan's writes, until those are sent and it gets its `order` after them. */
  isEarly?: true;
  /** When it was sent, counted from the start of its try, and how long it took. */
  atMs?: number;
  ms?: number;
  result?: ToolResult;
  /** About the size of its result. */
  bytes?: number;
  error?: string;
  /** Set for a write that is "unknown" because its answer looks like a failure. `error` quotes that answer. */
  isFlagged?: true;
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

/** Whether a person skipped it, or a write that it needs. Other rows are "skipped" where their run ended first. */
export function isSkipped({ decision }: Pick<CallRecord, "decision">): boolean {
  return decision?.verdict === "skipped";
}

export function isSentCall(row: Pick<CallRecord, "state" | "isFileChange" | "checks">): boolean {
  return wasSent(row) && !row.isFileChange && !row.checks;
}

/** Whether it has left the gateway, whatever came of it. */
export function wasSent({ state }: Pick<CallRecord, "state">): boolean {
  return state === "sent" || state === "done" || state === "failed" || state === "unknown";
}

/** Equal for calls of the same tool with the same arguments and files, however their keys stand and their numbers are written. */
export function callKey(tool: CallRecord["tool"], args: JsonObject, files: CallRecord["files"] = {}): string {
  const named = Object.keys(files).length > 0 ? [files] : [];
  return createHash("sha256")
    .update(stringifyJson([fullName(tool), sorted(withShortestNumbers(args)), ...named]))
    .digest("base64");
}

export function keyOf(record: Pick<CallRecord, "tool" | "arguments" | "files" | "key">): string | undefined {
  if (record.arguments) record.key ??= callKey(record.tool, record.arguments, record.files);
  return record.key;
}

function sorted(value: Json): Json {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, sorted(item)]));
}

export function argumentsText(args: JsonObject | undefined): string {
  if (!args) return "…";
  const pairs = Object.entries(args).map(([key, value]) => `${key}=${clip(stringifyJson(value), 60)}`);
  return clip(pairs.join(", "), ARGUMENT_CHARS);
}

/** `#3 crm.save(id=1)` */
export function callText(record: CallRecord): string {
  return spelledOut(`#${record.id} ${fullName(record.tool)}(${argumentsText(record.arguments)})`);
}

/** A few calls in full. Of many, the first and the last, which show where a loop stopped. */
export function callsText(records: readonly CallRecord[]): string {
  if (records.length <= SHOWN_CALLS) return records.map(callText).join(", ");
  const gap = `… ${formatNumber(records.length - 4)} more …`;
  return [...records.slice(0, 2).map(callText), gap, ...records.slice(-2).map(callText)].join(", ");
}
