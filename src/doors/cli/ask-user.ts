import { isObject, type Json, type JsonObject, listOf, objectOf } from "../../platform/json.ts";
import { planOf } from "../../core/plan.ts";
import { planText } from "../../runs/plans/text.ts";
import type { Answer, Question } from "../../core/source.ts";
import type { AskHandler } from "../library/execution.ts";
import { canPrompt, prompt, tell } from "./terminal.ts";

/** For a command that runs scripts itself. `yes` covers approvals, not an upstream's forms. */
export function terminalAsker(yes: boolean | undefined): AskHandler {
  const ask: AskHandler = (question, closed) => {
    if (yes && planOf(question)) tell(wholeText(question));
    if (yes && question.approval) return { action: "accept" };
    if (canPrompt()) return askOnTerminal(question, closed);
    const advice = question.approval ? " --yes approves beforehand." : "";
    tell(`${wholeText(question)}\nDeclined: there is no terminal to ask on.${advice}`);
    return { action: "decline" };
  };
  return Object.assign(ask, { route: yes ? "flag" : "terminal" });
}

/** A terminal has room for all of a plan. */
export function wholeText(question: Question): string {
  const plan = planOf(question);
  return plan ? planText(plan) : question.message;
}

/** Puts a run's question to the user on the terminal: an approval, or an upstream's own form. */
export async function askOnTerminal(question: Question, closed?: AbortSignal): Promise<Answer> {
  tell(wholeText(question));
  if (typeof question.url === "string") tell(`Open this page, and answer when you are done: ${question.url}`);
  const { properties, required } = objectOf(question.requestedSchema);
  const fields = Object.entries(objectOf(properties));
  if (fields.length === 0) {
    return { action: /^y(es)?$/i.test(await prompt("Accept? [y/N]", closed)) ? "accept" : "decline" };
  }
  const content: JsonObject = {};
  for (const [name, schema] of fields) {
    const isRequired = listOf(required).includes(name);
    const value = await askField(name, objectOf(schema), isRequired, closed);
    if (value !== undefined) content[name] = value;
    else if (isRequired) return { action: "decline" };
  }
  return { action: "accept", content };
}

/** An empty line gives nothing, so that a stray Enter never approves. */
async function askField(
  name: string,
  schema: JsonObject,
  isRequired: boolean,
  closed?: AbortSignal,
): Promise<Json | undefined> {
  const choices = choicesOf(schema);
  const label = typeof schema.title === "string" ? schema.title : name;
  if (typeof schema.description === "string") tell(schema.description);
  choices.forEach(({ title }, index) => tell(`  ${index + 1}. ${title}`));
  for (;;) {
    const typed = await prompt(`${label} (Enter ${isRequired ? "declines" : "skips"}):`, closed);
    if (typed === "") return undefined;
    const value = valueOf(typed, schema, choices);
    if (value !== undefined) return value;
    if (choices.length > 0) tell(`Type a number from 1 to ${choices.length}.`);
    else tell(`That is no ${schema.type as string}.`);
  }
}

interface Choice {
  value: Json;
  title: string;
}

function choicesOf(schema: JsonObject): Choice[] {
  const { enum: values, enumNames: names, oneOf = schema.anyOf } = schema;
  if (isObject(schema.items)) return choicesOf(schema.items);
  const titled = (value: Json | undefined, title: Json | undefined): Choice => ({
    value: value ?? null,
    title: typeof title === "string" ? title : JSON.stringify(value),
  });
  if (Array.isArray(values))
    return values.map((value, at) => titled(value, Array.isArray(names) ? names[at] : value));
  const options = listOf(oneOf).filter(isObject);
  return options.map((option) => titled(option.const, option.title));
}

function valueOf(typed: string, { type }: JsonObject, choices: Choice[]): Json | undefined {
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
