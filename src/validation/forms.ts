// Checks an answer to a server's form, while its question still waits and the user can correct it.
import { type Field, fieldsOf } from "../core/form.ts";
import type { Question } from "../core/source.ts";
import {
  isText,
  type Json,
  type JsonObject,
  ownValue,
  stringifyJson,
  withRoundedDecimals,
} from "../platform/json.ts";
import { count } from "../platform/text.ts";
import { Validator } from "./validator.ts";
import { JSON_WORDING } from "./wording.ts";

const DATE_TIME = /^(.{10})T([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$/i;

/** The formats that MCP allows in a form. Our Ajv checks none. */
const FORMATS = new Map<unknown, { words: string; test(text: string): boolean }>([
  ["email", { words: "an e-mail address", test: (text) => /^[^\s@]+@[^\s@]+$/.test(text) }],
  [
    "uri",
    {
      words: "an address such as https://example.com",
      test: (text) => !/\s/.test(text) && URL.canParse(text),
    },
  ],
  ["date", { words: "a date such as 2030-12-31", test: isDate }],
  [
    "date-time",
    { words: "a time such as 2030-12-31T23:59:00Z", test: (text) => isDate(DATE_TIME.exec(text)?.[1] ?? "") },
  ],
]);

/** One sentence for each thing that is wrong. */
export function formProblems(question: Question, content: JsonObject): string[] {
  const fields = fieldsOf(question);
  const names = new Set(fields.map(({ name }) => name));
  const unknown = Object.keys(content).filter((name) => !names.has(name));
  return [
    ...unknown.map((name) => `The form has no field ${stringifyJson(name)}.`),
    ...fields.flatMap((field) => fieldProblem(field, ownValue(content, field.name)) ?? []),
  ];
}

export function fieldProblem(field: Field, value: Json | undefined): string | undefined {
  const missing = field.isRequired ? "is required" : undefined;
  const fault = value === undefined ? missing : faultOf(withRoundedDecimals(field.schema), value);
  return fault && `${stringifyJson(field.title)} ${fault}.`;
}

/**
 * The value of a field that the user has left empty. Were an emptied field left out, the server could put its default
 * back, so it goes as empty wherever the form allows that.
 */
export function emptyValue(field: Field): Json | undefined {
  const isEmptiedText = field.type === "text" && field.choices.length === 0 && field.initial !== undefined;
  const empty = field.type === "array" ? [] : isEmptiedText ? "" : undefined;
  return field.isRequired || fieldProblem(field, empty) === undefined ? empty : undefined;
}

/** What the field takes, in a few words. */
export function limitsText({ type, schema, choices }: Field): string | undefined {
  const { minimum, maximum, minLength, maxLength, minItems, maxItems, format } = schema;
  const kinds: Partial<Record<Field["type"], string>> = { integer: "a whole number", number: "a number" };
  const amount = (limit: Json, unit: string): string => count(Number(withRoundedDecimals(limit)), unit);
  const bounds = (least: Json | undefined, most: Json | undefined, unit?: string): string[] =>
    Object.entries({ "at least": least, "at most": most }).flatMap(([words, limit]) =>
      limit === undefined || limit === null
        ? []
        : `${words} ${unit ? amount(limit, unit) : stringifyJson(limit)}`,
    );
  const limits = [
    (choices.length === 0 ? (kinds[type] ?? FORMATS.get(format)?.words) : undefined) ?? [],
    bounds(minimum, maximum),
    bounds(minLength, maxLength, "character"),
    bounds(minItems, maxItems, "item"),
  ].flat();
  return limits.length > 0 ? `It takes ${limits.join(", ")}.` : undefined;
}

function faultOf(schema: JsonObject, value: Json): string | undefined {
  const format = FORMATS.get(schema.format);
  if (format && isText(value) && !format.test(value)) return `must be ${format.words}`;
  return (
    boundFault(schema, withRoundedDecimals(value)) ??
    new Validator(schema).check(value, JSON_WORDING)[0]?.message
  );
}

/** Ajv would round an integer past 2^53 before it compares it. */
function boundFault({ minimum, maximum }: JsonObject, value: Json): string | undefined {
  if (!isNumber(value)) return undefined;
  if (isNumber(minimum) && value < minimum) return `must be at least ${minimum}, not ${value}`;
  return isNumber(maximum) && value > maximum ? `must be at most ${maximum}, not ${value}` : undefined;
}

function isNumber(value: Json | undefined): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

function isDate(text: string): boolean {
  // JavaScript reads February 30 as a day in March.
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;
}
