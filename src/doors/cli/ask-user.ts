import type { Json, JsonObject } from "../../platform/json.ts";
import { type Field, fieldsOf } from "../../core/form.ts";
import { planOf, staleOf } from "../../core/plan.ts";
import { questionText } from "../../runs/plans/text.ts";
import type { Route } from "../../core/questions.ts";
import type { Answer, Question } from "../../core/source.ts";
import type { AskHandler } from "../library/execution.ts";
import { askApproval } from "./ask-approval.ts";
import { canPrompt, prompt, tell } from "./terminal.ts";

/**
 * For a command that runs scripts itself. `yes` covers approvals, and not an upstream's forms. Nor does it cover a plan
 * that has paused, since the user gave it before the record changed.
 */
export function terminalAsker(yes: boolean | undefined): AskHandler {
  const isCovered = (question: Question): boolean => !!question.approval && !staleOf(question);
  const ask: AskHandler = (question, closed) => {
    if (yes && isCovered(question)) {
      if (planOf(question)) tell(questionText(question));
      return { action: "accept" };
    }
    if (canPrompt()) return (question.approval ? askApproval : askOnTerminal)(question, closed);
    const advice = isCovered(question) ? " --yes approves beforehand." : "";
    const end = staleOf(question) ? "Stopped" : "Declined";
    tell(`${questionText(question)}\n${end}: there is no terminal to ask on.${advice}`);
    return { action: "decline" };
  };
  const routeOf = (question: Question): Route => (yes && isCovered(question) ? "flag" : "terminal");
  return Object.assign(ask, { routeOf });
}

/** Puts an upstream's own form to the user on the terminal. */
export async function askOnTerminal(question: Question, closed?: AbortSignal): Promise<Answer> {
  tell(question.message);
  if (typeof question.url === "string") tell(`Open this page, and answer when you are done: ${question.url}`);
  const fields = fieldsOf(question);
  if (fields.length === 0) {
    return { action: /^y(es)?$/i.test(await prompt("Accept? [y/N]", closed)) ? "accept" : "decline" };
  }
  const content: JsonObject = {};
  for (const field of fields) {
    const value = await askField(field, closed);
    if (value !== undefined) content[field.name] = value;
    else if (field.isRequired) return { action: "decline" };
  }
  return { action: "accept", content };
}

/** An empty line gives nothing, so that a stray Enter never approves. */
async function askField(field: Field, closed?: AbortSignal): Promise<Json | undefined> {
  const { title: label, description, type, choices, isRequired } = field;
  if (description !== undefined) tell(description);
  choices.forEach(({ title }, index) => tell(`  ${index + 1}. ${title}`));
  for (;;) {
    const typed = await prompt(`${label} (Enter ${isRequired ? "declines" : "skips"}):`, closed);
    if (typed === "") return undefined;
    const value = valueOf(typed, field);
    if (value !== undefined) return value;
    tell(choices.length > 0 ? `Type a number from 1 to ${choices.length}.` : `That is no ${type}.`);
  }
}

function valueOf(typed: string, { type, choices }: Field): Json | undefined {
  const pick = (word: string): Json | undefined =>
    (choices[Number(word) - 1] ?? choices.find(({ value }) => value === word))?.value;
  if (type === "array") {
    const picked = typed.split(/[\s,]+/).map(pick);
    return picked.every((value) => value !== undefined) ? picked : undefined;
  }
  if (choices.length > 0) return pick(typed);
  if (type === "boolean")
    return /^(y|yes|true)$/i.test(typed) || (/^(n|no|false)$/i.test(typed) ? false : undefined);
  if (type === "integer") return Number.isInteger(Number(typed)) ? Number(typed) : undefined;
  if (type === "number") return Number.isFinite(Number(typed)) ? Number(typed) : undefined;
  return typed;
}
