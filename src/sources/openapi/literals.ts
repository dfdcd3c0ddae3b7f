// The values that a description writes out: defaults, constants and the choices of an enum.
import { type Json, type JsonObject, mapText } from "../../platform/json.ts";

/** An integer past 2^53 is kept as a string with this mark, since the cache holds plain JSON. */
export const INTEGER_MARK = "\uF8FFinteger:";

const LITERALS: Record<string, RegExp> = {
  integer: /^-?\d{1,15}$/,
  number: /^-?\d{1,15}(\.\d+)?$/,
  boolean: /^(true|false)$/,
};

export function isLargeInteger(value: Json | undefined): boolean {
  return typeof value === "string" && value.startsWith(INTEGER_MARK);
}

/** `value` as its schema's type has it, so that an integer's "20" is 20. Undefined if it cannot be of that type. */
export function typed(value: Json | undefined, type: Json | undefined): Json | undefined {
  if (value === null || typeof type !== "string") return value;
  const isString = typeof value === "string" && !isLargeInteger(value);
  // YAML has read an unquoted 1.10 as 1.1, so a number does not tell which text was meant.
  if (type === "string") return isString ? value : undefined;
  // A float past 2^53 has been rounded, and would be sent as a wrong id.
  if (type === "integer" && typeof value === "number" && !Number.isSafeInteger(value)) return undefined;
  if (!isString) return value;
  if (type === "integer" && /^-?\d{16,}$/.test(value)) return INTEGER_MARK + value;
  if (!LITERALS[type]?.test(value)) return undefined;
  return type === "boolean" ? value === "true" : Number(value);
}

/** A schema with each marked integer as a `bigint`. */
export function withLargeIntegers(schema: JsonObject): JsonObject {
  const marked = new RegExp(String.raw`^${INTEGER_MARK}(-?\d+)$`);
  return mapText(schema, (text) => (marked.test(text) ? BigInt(text.slice(INTEGER_MARK.length)) : text));
}
