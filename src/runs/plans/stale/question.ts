// Asks the user what to do about a read that no longer holds. Only an answer to this very question lets the plan go on,
// so it does not go through `Approvals`, which would apply standing decisions, exceptions and earlier tries' answers.
import type { Ruling } from "../../../core/answers.ts";
import { wasSent } from "../../../core/calls.ts";
import { CodemodeError } from "../../../core/errors.ts";
import type { Stale } from "../../../core/plan.ts";
import type { Approval } from "../../../core/questions.ts";
import { movesByAnswer } from "../../../ledger/transitions.ts";
import { formatNumber } from "../../../platform/text.ts";
import type { Run } from "../../lifecycle/run.ts";
import { reasonText } from "../skips/skips.ts";
import type { Step } from "../step.ts";
import { staleText } from "./words.ts";

const SUBJECT = "a new approval of its plan, since data that the plan relied on has changed";
const RETRIES = {
  readsAnew: "The same script with resume reads that data anew, and repeats no finished write.",
  pausesAgain:
    "The same script with resume gets the list as it was and pauses here again, so that the user can send or skip. " +
    "To work on the list as it is now, send a script for just the remaining writes, without resume.",
  asksAgain:
    "The same script with resume gets the record as it was before the job wrote to it, and asks about the same remaining writes. " +
    "To work on the record as it is now, send a script for just those writes, without resume.",
};

/** What `resume` does after a stop. */
export type Retry = keyof typeof RETRIES;

/** Skips or refuses the rows as the user says. Gives nothing if nobody answers. `numbers` are those of the plan. */
export async function pause(
  run: Run,
  stale: Stale,
  numbers: Map<Step, number>,
  signal: AbortSignal,
): Promise<Ruling | undefined> {
  const rows = Array.from(numbers.keys(), ({ row }) => row);
  const asks: Approval = {
    kind: "plan",
    calls: rows.map(({ id }) => id),
    stale: { ...stale, numbers: [...numbers.values()] },
  };
  const answered = await run.questions.inTurn(() =>
    run.questions.ask({ subject: SUBJECT, asks, rows }, signal),
  );
  signal.throwIfAborted();
  if (!answered) return undefined;
  const { ruling, moves } = movesByAnswer(answered, asks, rows);
  for (const [at, move] of moves.entries()) run.calls.move(rows[at]!, move);
  return ruling;
}

/** Why the run ends. `entry` names the config's entry that the read went to, if there is one. */
export function stopped(
  stale: Stale,
  ruling: Ruling | undefined,
  stage: Step[],
  { retry, entry }: { retry: Retry; entry: string | undefined },
): CodemodeError {
  const sent = stage.filter(({ row }) => wasSent(row)).length;
  const message = [
    `The plan was stopped, since what it relied on has changed. ${staleText(stale)}`,
    `${causeOf(ruling)} Of the plan's writes, ${formatNumber(sent)} of ${formatNumber(stage.length)} had been sent, and the rest were not.`,
    `Tell the user before you try again. ${RETRIES[retry]}`,
    entry !== undefined &&
      stale.changes.length > 0 &&
      `If a field changes by itself, as a time of fetching does, the user can list it under "volatile" in the entry of "${entry}".`,
  ];
  return new CodemodeError("policy", message.filter(Boolean).join("\n"), { staleRead: stale.read });
}

function causeOf(ruling: Ruling | undefined): string {
  if (!ruling) return 'Nobody said in time whether to go on (the "approvalTimeout" setting).';
  if (ruling.problem) return `The answer on whether to go on could not be read. ${ruling.problem}`;
  return `Going on was not approved.${reasonText(ruling)}`;
}
