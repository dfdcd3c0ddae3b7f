// A server's own question on the terminal: a form to fill in, or a page to visit.
import { usageError } from "../../core/errors.ts";
import { type Field, fieldsOf, typedText, typedValue } from "../../core/form.ts";
import type { Answer, Question } from "../../core/source.ts";
import {
  exactJsonIn,
  isObject,
  type Json,
  type JsonObject,
  objectOf,
  stringifyJson,
} from "../../platform/json.ts";
import { spelledOut } from "../../platform/unseen.ts";
import { emptyValue, fieldProblem, formProblems, limitsText } from "../../validation/forms.ts";
import { prompt, tell } from "./terminal.ts";

/** Typed in place of a default, it leaves the field empty. */
const CLEAR = "-";

export async function askForm(question: Question, closed?: AbortSignal): Promise<Answer> {
  tell(spelledOut(question.message));
  if (typeof question.url === "string")
    tell(spelledOut(`Open this page, and answer when you are done: ${question.url}`));
  const fields = fieldsOf(question);
  const entries: [string, Json][] = [];
  for (const field of fields) {
    const value = await askField(field, closed);
    if (value !== undefined) entries.push([field.name, value]);
    else if (field.isRequired) return { action: "decline" };
  }
  const content = Object.fromEntries(entries);
  if (fields.length > 0) tellContent(content);
  // Enter takes a default, so without this a few stray ones would send a form.
  const isAgreed = /^y(es)?$/i.test(
    await prompt(`${fields.length > 0 ? "Send it" : "Accept"}? [y/N]`, closed),
  );
  return isAgreed ? { action: "accept", content } : { action: "decline" };
}

/** The answer of `--answer`. A field that it does not name takes its default, and null leaves one out. */
export function formAnswer(question: Question, json = "{}"): Answer {
  const given = exactJsonIn(json);
  if (!isObject(given)) throw usageError(`--answer takes a JSON object, such as '{"name": "value"}'.`);
  const fields = fieldsOf(question);
  const defaults = Object.fromEntries(fields.map(({ name, initial }) => [name, initial ?? null]));
  const content = Object.fromEntries(
    Object.entries({ ...defaults, ...given }).filter(([, value]) => value !== null),
  );
  const problems = formProblems(question, content);
  if (problems.length > 0) {
    const names = fields.map(({ name }) => stringifyJson(name)).join(", ") || "no fields";
    throw usageError(
      spelledOut(`${problems.join(" ")} The question still waits. Its --answer takes ${names}.`),
    );
  }
  if (fields.length > 0) tellContent(content);
  return { action: "accept", content };
}

function tellContent(content: JsonObject): void {
  tell(spelledOut(`The answer is ${stringifyJson(content, 2)}`));
}

async function askField(field: Field, closed?: AbortSignal): Promise<Json | undefined> {
  const { title, description, choices, isRequired } = field;
  const initial = fieldProblem(field, field.initial) === undefined ? field.initial : undefined;
  const listed = choices.map((choice, at) => `  ${isNumbered(field) ? `${at + 1}. ` : ""}${choice.title}`);
  for (const line of [description, limitsText(field), ...listed]) if (line) tell(spelledOut(line));
  const onEnter =
    initial === undefined
      ? `Enter ${isRequired ? "declines" : "skips"}`
      : `Enter keeps ${stringifyJson(initial)}, and ${CLEAR} clears it`;
  for (;;) {
    const typed = await prompt(spelledOut(`${title} (${onEnter}):`), closed);
    if (typed === "") return initial;
    const value = typed === CLEAR && initial !== undefined ? emptyValue(field) : valueOf(typed, field);
    const problem = fieldProblem(field, value);
    if (problem === undefined) return value;
    tell(spelledOut(problem));
  }
}

/** Where the choices are numbers themselves, "2" could mean two things, so they get no numbers. */
function isNumbered({ choices }: Field): boolean {
  return !choices.some(({ title, value }) => /^\d+$/.test(title) || /^\d+$/.test(typedText(value)));
}

/** Text that fits no choice or type is given back as it is, so that the check can say what is wrong with it. */
function valueOf(typed: string, field: Field): Json {
  const { type, choices, schema } = field;
  const pick = (word: string, wordType: Json | undefined): Json => {
    const choice =
      (isNumbered(field) ? choices[Number(word) - 1] : undefined) ??
      choices.find(({ title }) => title === word) ??
      choices.find(({ value }) => typedText(value) === word);
    return choice ? choice.value : typedValue(word, wordType);
  };
  if (type === "array") {
    const words = typed.split(/^[\d\s,]+$/.test(typed) ? /[\s,]+/ : /\s*,\s*/).filter(Boolean);
    return [...new Set(words)].map((word) => pick(word, objectOf(schema.items).type));
  }
  if (type === "boolean" && /^(y|yes|true)$/i.test(typed)) return true;
  return type === "boolean" && /^(n|no|false)$/i.test(typed) ? false : pick(typed, type);
}
