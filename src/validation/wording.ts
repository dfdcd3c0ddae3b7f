import type { ErrorObject } from "ajv";
import { stringifyJson } from "../platform/json.ts";
import { clip, count } from "../platform/text.ts";
import { nearest } from "./near.ts";

/** The language in which the reader wrote the value. */
export interface Wording {
  /** By JSON Schema's names for types. */
  types: Record<string, string>;
  literal(value: unknown): string;
  /** Whether a wrong value may be repeated. One from a config file may be a secret. */
  showsValues: boolean;
}

export const JSON_WORDING: Wording = {
  types: {
    string: "a string",
    integer: "an integer",
    number: "a number",
    boolean: "true or false",
    null: "null",
    array: "an array",
    object: "an object",
  },
  literal: (value) => stringifyJson(value),
  showsValues: false,
};

const VALUE_CHARS = 60;
const MAX_CHOICES = 20;
const COMPARISONS: Record<string, string> = {
  ">=": "at least",
  "<=": "at most",
  ">": "more than",
  "<": "less than",
};
const UNITS: Record<string, string> = { Length: "character", Items: "item", Properties: "key" };

/** What `value` should have been: "must be at least 1, not 0". */
export function expectationOf(error: ErrorObject, value: unknown, wording: Wording): string {
  const { keyword, params } = error;
  const got = `not ${valueText(value, wording)}`;
  const gotValue = wording.showsValues || typeof value === "number" ? `, ${got}` : "";

  if (params.causes?.length > 0 || /^(type|const|enum)$/.test(keyword)) {
    const causes: ErrorObject[] = params.causes ?? [error];
    const choices = causes.flatMap(({ keyword: by, schema }) =>
      by === "const" ? [schema] : by === "enum" ? [schema].flat() : [],
    );
    const types = causes.flatMap((cause) => (cause.keyword === "type" ? [cause.params.type].flat() : []));
    const expected = [...choicesText(choices, wording), ...types.map((type) => wording.types[type] ?? type)];
    const words = choices.filter((choice) => typeof choice === "string");
    const [near] = typeof value === "string" && words.length > 1 ? nearest(value, words) : [];
    const hint = near === undefined ? "" : `; did you mean ${wording.literal(near)}?`;
    return `must be ${[...new Set(expected)].join(" or ")}${choices.length > 0 ? gotValue : `, ${got}`}${hint}`;
  }
  if (params.comparison) return `must be ${COMPARISONS[params.comparison]} ${params.limit}${gotValue}`;
  const [, bound, measure = ""] = /^(min|max)(.*)$/.exec(keyword) ?? [];
  const unit = UNITS[measure];
  if (unit) return `must have at ${bound === "min" ? "least" : "most"} ${count(params.limit, unit)}`;
  if (keyword === "pattern") return `must match the pattern ${clip(params.pattern, 200)}${gotValue}`;
  if (keyword === "false schema" || keyword === "not") return "is not allowed like this";
  if (params.passingSchemas) return "must fit only one of its alternatives, but fits several";
  return error.message ?? "is not valid";
}

function choicesText(choices: unknown[], wording: Wording): string[] {
  const texts = [...new Set(choices.map((choice) => clip(wording.literal(choice), VALUE_CHARS)))];
  if (texts.length <= 1) return texts;
  const more = texts.length > MAX_CHOICES ? [`… (${texts.length - MAX_CHOICES} more)`] : [];
  return [`one of ${[...texts.slice(0, MAX_CHOICES), ...more].join(", ")}`];
}

function valueText(value: unknown, wording: Wording): string {
  if (typeof value === "string" && wording.showsValues) return wording.literal(clip(value, VALUE_CHARS));
  if (value === null || /^(number|bigint|boolean)$/.test(typeof value))
    return clip(wording.literal(value), VALUE_CHARS);
  return wording.types[Array.isArray(value) ? "array" : typeof value] ?? typeof value;
}
