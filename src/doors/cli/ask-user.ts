import { planOf, staleOf } from "../../core/plan.ts";
import type { Route } from "../../core/questions.ts";
import type { Question } from "../../core/source.ts";
import type { AskHandler } from "../library/execution.ts";
import { canPrompt, tell } from "./terminal.ts";

/**
 * For a command that runs scripts itself. `yes` covers approvals, and not an upstream's forms. Nor does it cover a plan
 * that has paused, since the user gave it before the record changed.
 */
export function terminalAsker(yes: boolean | undefined): AskHandler {
  const isCovered = (question: Question): boolean => !!question.approval && !staleOf(question);
  const ask: AskHandler = async (question, closed) => {
    // Most runs ask nothing, so what shows a question is loaded only now.
    const { questionText } = await import("../../runs/plans/text/plan-text.ts");
    if (yes && isCovered(question)) {
      if (planOf(question)) tell(questionText(question));
      return { action: "accept" };
    }
    if (canPrompt() && question.approval)
      return (await import("./ask-approval.ts")).askApproval(question, closed);
    if (canPrompt()) return (await import("./ask-form.ts")).askForm(question, closed);
    const advice = isCovered(question) ? " --yes approves beforehand." : "";
    const end = staleOf(question) ? "Stopped" : "Declined";
    tell(`${questionText(question)}\n${end}: there is no terminal to ask on.${advice}`);
    return { action: "decline" };
  };
  const routeOf = (question: Question): Route => (yes && isCovered(question) ? "flag" : "terminal");
  return Object.assign(ask, { routeOf });
}
