import { problemsForCallers } from "../../core/config.ts";
import { policyMistakes } from "../../runs/policy/mistakes.ts";
import { missingInputs } from "../../services/files/missing.ts";
import { type Desk, forShowing } from "./desk.ts";
import type { ProblemsView } from "./views.ts";

/** What is wrong with the config. A server that is not loaded is left out, since the Tools page has a card for it. */
export async function listProblems(desk: Desk): Promise<ProblemsView> {
  const { config, sources } = desk.gateway;
  const { isAdmin } = desk.viewer;
  const problems = isAdmin ? config.problems : problemsForCallers(config.problems);
  const ofFiles = problems.filter(({ refusesEdit, server }) => !refusesEdit && server === undefined);
  // These name other callers and their rules.
  const mistakes = isAdmin
    ? [...(await policyMistakes(config, sources)), ...missingInputs(config.settings)]
    : [];
  return forShowing(desk, {
    ofRefusedEdit: problems.filter(({ refusesEdit }) => refusesEdit).map(({ message }) => message),
    others: [...ofFiles.map(({ message }) => message), ...mistakes],
  });
}
