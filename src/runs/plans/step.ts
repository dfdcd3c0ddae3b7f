import type { CallRecord } from "../../core/calls.ts";
import type { Answered, Call } from "../decide/call.ts";
import type { Found } from "../records/found.ts";

/** A write that a plan has collected, or a change to a file that it holds. */
export interface Step {
  /** Its place among the script's collected calls. A change to a file has that of the call before it. */
  number: number;
  /** How many changes to files the script had made by then. */
  changeCount: number;
  call: Call;
  row: CallRecord;
  isAsked: boolean;
  /** The record that it is about, where the run has read it. It is set when the stage is asked about. */
  found?: Found;
  answered?: Answered;
  /** Set where the script waits for the outcome. */
  waiter?: { resolve(answered: Answered): void; reject(error: unknown): void };
}

/** A read that ran ahead of collected writes to its server. */
export interface EarlyRead {
  /** The number of the last write that was collected before it. Without a plan, it would have come right after that. */
  after: number;
  call: Call;
  /** What the script was given. */
  answered: Answered;
}
