import { type Field, fieldsOf, initialChoices, typedText, typedValue } from "../../core/form.ts";
import type { Answer, Question } from "../../core/source.ts";
import { type Json, listOf, objectOf } from "../../platform/json.ts";
import { emptyValue, formProblems, limitsText } from "../../validation/forms.ts";
import { Refusal } from "../http/refusal.ts";
import { type Desk, forShowing } from "./desk.ts";
import type { FieldView, InquiryView } from "./inquiry-views.ts";

/** A server's own question. Only its wording is masked, since its address and its fields' values must still work. */
export function inquiryOf(desk: Desk, question: Question): InquiryView {
  const { mode, url } = question;
  const message = forShowing(desk, question.message);
  if (mode === "url") {
    const isPage = typeof url === "string" && /^https?:\/\//i.test(url) && URL.canParse(url);
    // Parsing spells out the characters that could disguise an address.
    return { kind: "page", message, url: isPage ? new URL(url).href : undefined };
  }
  return { kind: "form", message, fields: fieldsOf(question).map((field) => viewOf(desk, field)) };
}

/** The answer that goes to the server. `entries` are what the page's fields hold. It throws if that breaks a limit. */
export function formAnswerOf(
  desk: Desk,
  question: Question,
  given: Answer,
  entries: Json | undefined,
): Answer {
  if (given.action !== "accept") return { action: given.action };
  const values = fieldsOf(question).flatMap((field, at) => {
    const value = valueOf(field, listOf(entries)[at]);
    return value === undefined ? [] : [[field.name, value] as const];
  });
  const content = entries === undefined ? (given.content ?? {}) : Object.fromEntries(values);
  const problems = formProblems(question, content);
  if (problems.length > 0)
    throw new Refusal(400, forShowing(desk, `${problems.join(" ")} Nothing was sent.`));
  return { action: "accept", content };
}

function viewOf(desk: Desk, field: Field): FieldView {
  const { title, type, choices, isRequired, initial } = field;
  const isList = type === "array" && choices.length === 0;
  const description = [field.description, limitsText(field), isList && "Write one item on each line."];
  const head = {
    ...forShowing(desk, { title, description: description.filter(Boolean).join(" ") }),
    isRequired,
  };
  if (choices.length > 0) {
    const titles = forShowing(
      desk,
      choices.map((choice) => choice.title),
    );
    return {
      ...head,
      kind: type === "array" ? "many" : "one",
      choices: titles,
      initial: initialChoices(field),
    };
  }
  if (type === "boolean") return { ...head, kind: "switch", initial: initial === true };
  const text = (isList ? listOf(initial) : [initial ?? ""]).map(typedText).join("\n");
  // A field of one line would drop a default's line breaks.
  return { ...head, kind: isList || /[\r\n]/.test(text) ? "lines" : "text", initial: text };
}

function valueOf(field: Field, entry: Json | undefined): Json | undefined {
  const { type, choices, schema } = field;
  if (entry === "" || (Array.isArray(entry) && entry.length === 0)) return emptyValue(field);
  if (Array.isArray(entry)) {
    const picked = choices.filter((_, at) => entry.includes(at)).map(({ value }) => value);
    return type === "array" ? picked : picked[0];
  }
  if (typeof entry !== "string") return entry;
  if (type !== "array") return typedValue(entry, type);
  return entry
    .split("\n")
    .filter(Boolean)
    .map((line) => typedValue(line, objectOf(schema.items).type));
}
