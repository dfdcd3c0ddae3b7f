// The form that a server asks its user to fill in, as the terminal and the console both read it.
import {
  digitsOf,
  exactJsonIn,
  isObject,
  isText,
  type Json,
  type JsonObject,
  listOf,
  objectOf,
  stringifyJson,
} from "../platform/json.ts";
import type { Question } from "./source.ts";

const TYPES = ["number", "integer", "boolean", "array"] as const;

export interface Field {
  name: string;
  title: string;
  description?: string;
  type: (typeof TYPES)[number] | "text";
  choices: { value: Json; title: string }[];
  isRequired: boolean;
  /** The server's default. */
  initial?: Json;
  schema: JsonObject;
}

export function fieldsOf({ requestedSchema }: Question): Field[] {
  const { properties, required } = objectOf(requestedSchema);
  return Object.entries(objectOf(properties)).map(([name, written]) => {
    const schema = objectOf(written);
    const { type, title, description, items, anyOf, default: initial } = schema;
    // Some servers write an optional field as a union with null.
    const types = [type, ...listOf(anyOf).map((option) => objectOf(option).type)].flat();
    return {
      name,
      title: isText(title) ? title : name,
      description: isText(description) ? description : undefined,
      type: TYPES.find((each) => types.includes(each)) ?? "text",
      choices: choicesOf(objectOf(items ?? schema)),
      isRequired: listOf(required).includes(name),
      initial: initial ?? undefined,
      schema,
    };
  });
}

/** A value as a person would type it. */
export function typedText(value: Json): string {
  return isText(value) ? value : stringifyJson(value);
}

/** What `text` means in a field of this type. A number keeps its digits. Text that is no number stays text, and fails its check. */
export function typedValue(text: string, type: Json | undefined): Json {
  const value = type === "number" || type === "integer" ? exactJsonIn(text.trim()) : undefined;
  const isNumber = typeof value === "number" || typeof value === "bigint" || digitsOf(value) !== undefined;
  return isNumber ? value! : text;
}

/** The choices that the server's default has picked, by their places. */
export function initialChoices({ choices, initial }: Field): number[] {
  const picked = initial === undefined ? [] : [initial].flat().map((value) => stringifyJson(value));
  return choices.flatMap(({ value }, at) => (picked.includes(stringifyJson(value)) ? [at] : []));
}

function choicesOf({ enum: values, enumNames: titles, oneOf, anyOf = oneOf }: JsonObject): Field["choices"] {
  const options = Array.isArray(values)
    ? values.map((value, at) => ({ const: value, title: listOf(titles)[at] }))
    : [anyOf].flat().filter(isObject);
  return options.flatMap(({ const: value, title }) =>
    value === undefined ? [] : { value, title: isText(title) ? title : typedText(value) },
  );
}
