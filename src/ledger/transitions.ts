// A call is one row from the moment it is proposed, and `move` is the only code that changes a row's state. A row is
// sent only from "approved", and no state leads back there, so one approval can never send two writes.
//
//     proposed --> approved --> sent --> done | failed | unknown
//         `------------`----------`----> refused | skipped
import { type Ruling, rulingOf } from "../core/answers.ts";
import { type CallRecord, type CallState, type Decision, isWrite } from "../core/calls.ts";
import { numbered } from "../core/plan.ts";
import type { Approval, Given } from "../core/questions.ts";
import { hasEnded, type RunRecord } from "../core/records.ts";
import { sha256 } from "../platform/digest.ts";

export type Move =
  | { to: "approved"; decision: Decision }
  | { to: "refused" | "skipped"; decision: Decision; error?: string }
  | ({ to: "sent" } & Pick<CallRecord, "atMs" | "replaces">)
  | ({ to: "done" | "failed" | "unknown" } & Pick<CallRecord, "result" | "error" | "ms">);

const NEXT: Record<CallState, CallState[]> = {
  proposed: ["approved", "refused", "skipped"],
  approved: ["sent", "refused", "skipped"],
  // A write is stored as sent just before it leaves, so a last check can still hold it back.
  sent: ["done", "failed", "unknown", "refused", "skipped"],
  // An answer may come after the run has given up on it.
  unknown: ["done", "failed"],
  done: [],
  failed: [],
  refused: [],
  skipped: [],
};

/** Gives false, and changes nothing, if the row cannot go there from its state. */
export function move(row: Pick<CallRecord, "state">, { to, ...facts }: Move): boolean {
  if (!NEXT[row.state].includes(to)) return false;
  Object.assign(row, facts, { state: to });
  return true;
}

/** An answer to an approval, and what it does to each of the rows that it is about, in their order. */
export interface Moves {
  ruling: Ruling;
  moves: (Move & { decision: Decision })[];
}

/** `rows` are those that the approval names. */
export function movesByAnswer(
  { token, given }: { token: string; given: Given },
  { kind, calls, stale }: Approval,
  rows: readonly (Pick<CallRecord, "needs"> | undefined)[],
): Moves {
  const asked = calls.map((id, at) => ({ id, needs: rows[at]?.needs }));
  const plan = numbered(asked, stale?.numbers);
  const { answer, by, route, at } = given;
  const ruling = rulingOf({ plan: kind === "plan" ? plan : undefined, isPaused: !!stale }, answer);
  const { choice, named, skipped, reason } = ruling;
  const facts = { by, route, at, question: sha256(token) };
  const approved: Decision = { verdict: "approved", ...facts, isForRun: choice === "run" || undefined };
  const ofSkipped = { ...facts, reason, endsRun: (choice === "skip" && !stale) || undefined };
  const moves = plan.map(({ number }): Moves["moves"][number] => {
    if (choice === "deny") return { to: "refused", decision: { verdict: "declined", ...facts, reason } };
    if (!skipped.has(number)) return { to: "approved", decision: approved };
    const isDependent = !named.has(number) || undefined;
    return { to: "skipped", decision: { verdict: "skipped", ...ofSkipped, number, isDependent } };
  });
  return { ruling, moves };
}

/**
 * What the end of its try does to a row that is still on its way. Rows wait on in an interrupted try, since its
 * question can still be answered, but only until the next try. Those of a dry run never leave "proposed".
 */
export function moveAtEnd(
  row: Pick<CallRecord, "state" | "tool">,
  run: Pick<RunRecord, "status" | "mode">,
  isLastTry: boolean,
): Move | undefined {
  if (isLastTry && !hasEnded(run)) return undefined;
  if (row.state === "sent") return { to: isWrite(row) ? "unknown" : "failed" };
  const waitsOn = isLastTry && (run.status === "interrupted" || run.mode === "dry");
  return waitsOn ? undefined : { to: "skipped", decision: { verdict: "unsent" } };
}
