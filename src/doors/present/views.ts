// A job as people and their programs see it. The terminal, `--json` and the console all show these views, so they
// cannot disagree on a word. Every text in them is masked.
import type { CallRecord, Decision } from "../../core/calls.ts";
import type { RunRecord, RunStatus } from "../../core/records.ts";

export interface RunView extends Pick<RunRecord, "id" | "caller" | "session" | "attempt" | "code"> {
  /** Only the audit file gives "unfinished". It cannot tell a run that is still going from one that was killed. */
  status: RunStatus | "unfinished";
  /** The status, or where that is "failed", the code of the error. */
  outcome: string;
  /** When it started. */
  time: string;
  ms?: number;
  error?: string;
}

/** The reply, whole and in its parts. The audit file has none of this. */
export interface TryView extends RunView {
  reply?: string;
  printed?: string;
  value?: string;
  traceback?: string;
  notes?: string[];
}

export interface CallView
  extends
    Pick<
      CallRecord,
      "run" | "state" | "arguments" | "error" | "atMs" | "ms" | "bytes" | "script" | "replaces"
    >,
    Pick<Decision, "by" | "route" | "reason"> {
  /** Earlier releases gave a refused call no number. */
  id?: number;
  tool: string;
  isWrite: boolean;
  decision?: Decision["verdict"];
}

/** How many of a job's calls to one tool are in one state. */
export type Tally = Pick<CallView, "tool" | "isWrite" | "state"> & { count: number };

/** A job in a list: its last try, under the id of its first. */
export interface LineView extends RunView {
  /** What it did, such as "150 × gitea.issueAddLabel". */
  summary: string;
  tally: Tally[];
}

export interface JobView extends LineView, TryView {
  tries: TryView[];
  /** Each call once, however many tries made it. */
  calls: CallView[];
}
