// The form that a server asks its user to fill in, as the terminal and the console both read it.
import { isObject, type Json, type JsonObject, objectOf, stringifyJson } from "../platform/json.ts";
import type { Question } from "./source.ts";

const TYPES = ["text", "number", "integer", "boolean", "array"] as const;

export interface Field {
  name: string;
  title: string;
  description?: string;
  type: (typeof TYPES)[number];
  choices: { value: Json; title: string }[];
  isRequired: boolean;
  initial?: string | number | boolean;
}

export function fieldsOf({ requestedSchema }: Question): Field[] {
  const { properties, required } = objectOf(requestedSchema);
  return Object.entries(objectOf(properties)).map(([name, schema]) => {
    const { type, title, description, items, default: initial } = objectOf(schema);
    return {
      name,
      title: textOf(title) ?? name,
      description: textOf(description),
      type: TYPES.find((each) => each === type) ?? "text",
      choices: choicesOf(objectOf(items ?? schema)),
      isRequired: Array.isArray(required) && required.includes(name),
      initial: typeof initial === "object" || typeof initial === "bigint" ? undefined : initial,
    };
  });
}

function choicesOf({ enum: values, enumNames: titles, oneOf, anyOf = oneOf }: JsonObject): Field["choices"] {
  const options = Array.isArray(values)
    ? values.map((value, at) => ({ const: value, title: Array.isArray(titles) ? titles[at] : undefined }))
    : [anyOf].flat().filter(isObject);
  return options.flatMap(({ const: value, title }) =>
    value === undefined ? [] : { value, title: textOf(title) ?? textOf(value) ?? stringifyJson(value) },
  );
}

function textOf(value: Json | undefined): string | undefined {
  return typeof value === "string" ? value : undefined;
}
