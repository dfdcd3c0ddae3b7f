// A write that the user skipped is never sent, and neither is one that needs its result.
import { type CallRecord, type Decision, isSkipped } from "../../../core/calls.ts";
import { CodemodeError } from "../../../core/errors.ts";
import { fullName } from "../../../core/source.ts";
import { spelledOut } from "../../../platform/unseen.ts";
import type { RunCalls } from "../../lifecycle/run-calls.ts";

/** Whether the row is skipped. It is skipped now if one that it needs has been. Call it for rows in their order. */
export function skipsWithNeeds(row: CallRecord, calls: RunCalls): boolean {
  if (isSkipped(row)) return true;
  const needed = row.needs?.map((id) => calls.skipped.get(id)).find(Boolean);
  if (!needed) return false;
  const decision: Decision = { ...needed.decision!, number: undefined, isDependent: true };
  return calls.move(row, { to: "skipped", decision });
}

/** What a script gets that waits for a skipped write. */
export function skippedError({ tool, decision = { verdict: "skipped" } }: CallRecord): CodemodeError {
  const cause = decision.isDependent
    ? `This call of ${fullName(tool)} needs a write that the user skipped`
    : `The user skipped this call of ${fullName(tool)}`;
  return new CodemodeError("policy", `${cause}, so it was not sent.${reasonText(decision)}`);
}

/** Why a read that was given a placeholder has no value for it. */
export function whyNoResult({ needs = [] }: CallRecord, calls: RunCalls): string {
  const what = needs.some((id) => calls.skipped.has(id))
    ? "write that the user skipped"
    : "planned write that was not sent";
  return `it needs the result of a ${what}`;
}

/** A sentence to append. The quotes keep the user's words apart from ours. */
export function reasonText({ reason }: Pick<Decision, "reason">): string {
  return reason === undefined ? "" : ` Their reason: ${spelledOut(JSON.stringify(reason))}.`;
}
