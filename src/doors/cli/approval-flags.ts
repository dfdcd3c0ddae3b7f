// What the flags of `codemode approve` say to an approval.
import { offerOf, rulingOf } from "../../core/answers.ts";
import { usageError } from "../../core/errors.ts";
import type { Answer, Question } from "../../core/source.ts";
import type { JsonObject } from "../../platform/json.ts";
import { askApproval } from "./ask-approval.ts";
import { canPrompt, tell } from "./terminal.ts";
import { questionText } from "../../runs/plans/text/plan-text.ts";

export interface ApprovalFlags {
  yes?: boolean;
  forRun?: boolean;
  always?: boolean;
  ignore?: boolean;
  deny?: boolean;
  /** True where the flag stands alone. */
  skip?: string | true;
  reason?: string;
}

/** Asks on the terminal unless the flags decide. An answer that cannot be read throws, so its question waits on. */
export async function approvalAnswer(question: Question, flags: ApprovalFlags): Promise<Answer> {
  const { yes, forRun, always, ignore, deny, skip, reason } = flags;
  const offer = offerOf(question);
  checkFlags(flags, offer.isPaused === true);
  const skipping = { ...(typeof skip === "string" && { skip }), ...(reason !== undefined && { reason }) };
  const decision = skip === true ? "skip" : forRun ? "run" : ignore ? "ignore" : "once";
  const content: JsonObject = { decision, ...skipping };
  const answer: Answer = deny ? { action: "decline", content: skipping } : { action: "accept", content };
  const { choice, problem } = rulingOf(offer, answer);
  if (problem) throw usageError(`${problem} The question still waits.`);

  // `--skip` alone does not say that the rest is to be sent.
  const isDecided = yes ?? forRun ?? always ?? ignore ?? deny ?? choice === "skip";
  if (!isDecided && canPrompt()) return askApproval(question, undefined, skipping);
  tell(
    questionText(
      question,
      isDecided ? undefined : "To leave some out, add their numbers: --yes --skip 2,5-7.",
    ),
  );
  if (isDecided) return answer;
  const ways = offer.isPaused ? "--yes, --ignore, --skip or --deny" : "--yes, --for-run or --deny";
  throw usageError(`There is no terminal to ask on: pass ${skip ? "--yes too, to send the rest" : ways}.`);
}

function checkFlags({ forRun, always, ignore, deny, skip, reason }: ApprovalFlags, isPaused: boolean): void {
  // An empty variable in a shell script must not turn into an approval of all.
  if (typeof skip === "string" ? skip.trim() === "" : skip && !isPaused)
    throw usageError("--skip needs the numbers of the writes to leave out, such as --skip 2,5-7.");
  if (reason !== undefined && !deny && !skip) throw usageError("--reason goes with --deny or --skip.");
  if (ignore && !isPaused)
    throw usageError("--ignore is for a plan that has paused over a changed record. Pass --yes or --deny.");
  if (isPaused && (forRun || always))
    throw usageError("This plan has paused over a changed record. Pass --yes, --ignore, --skip or --deny.");
}
