import { randomUUID } from "node:crypto";
import { unescape } from "node:querystring";
import { attempt } from "./errors.ts";

/** An integer past 2^53 is a `bigint`, so that ids stay exact. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/**
 * A decimal number that a double cannot hold travels as a string: this mark, and then its digits. `stringifyJson`
 * writes it as a number. Python's `_arguments` has the same mark.
 */
const DECIMAL_MARK = "\uF8FFdecimal:";
const MARKED_DIGITS = String.raw`${DECIMAL_MARK}(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:E[+-]\d+)?)`;
const DECIMAL = new RegExp(`^${MARKED_DIGITS}$`);
/** Only a whole value counts. A key, or the end of a longer text, stays as it is. */
const DECIMAL_IN_JSON = new RegExp(String.raw`(?<!\\)"${MARKED_DIGITS}"(?!:)`, "g");

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A list as it is, and anything else as an empty one. */
export function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

/** A string as it is, and anything else as an empty one. */
export function stringOf(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}

/** An object as it is, and anything else as an empty one. */
export function objectOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

/** `JSON.parse`, with exact integers. Text without large ones costs one walk more. */
export function parseJson(text: string): Json {
  const value: Json = JSON.parse(text);
  if (!hasRoundedInteger(value)) return value;
  const mark = randomUUID();
  return JSON.parse(quoteLargeIntegers(text, mark), (_key, item: unknown) =>
    typeof item === "string" && item.startsWith(mark) ? BigInt(item.slice(mark.length)) : item,
  );
}

/** Gives undefined for text that is not JSON. */
export function jsonIn(text: string): Json | undefined {
  return attempt(() => parseJson(text));
}

export function mapValues<T, U>(
  record: Record<string, T>,
  change: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

/** What a JSON pointer, as it stands after the "#" of a `$ref`, leads to. */
export function atPointer(root: Json | undefined, pointer: string): Json | undefined {
  if (!/^(\/|$)/.test(pointer)) return undefined;
  let target = root;
  for (const step of pointer.split("/").slice(1)) {
    const key = unescape(step).replaceAll("~1", "/").replaceAll("~0", "~");
    const holder = (typeof target === "object" && target) || {};
    target = Object.hasOwn(holder, key) ? (holder as JsonObject)[key] : undefined;
  }
  return target;
}

/** A copy of `value`, with every string in it changed. */
export function mapText<Value>(value: Value, change: (text: string) => unknown): Value {
  if (typeof value === "string") return change(value) as Value;
  if (Array.isArray(value)) return value.map((item: unknown) => mapText(item, change)) as Value;
  return isObject(value) ? (mapValues(value, (item) => mapText(item, change)) as Value) : value;
}

/** A copy of `value` with its secrets hidden, also where one is a key or a number. */
export function masked<Value>(value: Value, mask: (text: string) => string): Value {
  if (Array.isArray(value)) return value.map((item: unknown) => masked(item, mask)) as Value;
  if (isObject(value)) {
    const entries = Object.entries(value).map(([key, item]) => [mask(key), masked(item, mask)]);
    return Object.fromEntries(entries) as Value;
  }
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "bigint") return value;
  const text = mask(String(value));
  return text === String(value) ? value : (text as Value);
}

/** Whether a string, number or boolean anywhere in `value` passes the test. */
export function someLeaf(value: Json | undefined, test: (leaf: Json | undefined) => boolean): boolean {
  return typeof value === "object"
    ? Object.values(value ?? {}).some((item) => someLeaf(item, test))
    : test(value);
}

/** `value` with each exact decimal rounded to a number. It is `value` itself if there is none. */
export function withRoundedDecimals<Value extends Json>(value: Value): Value {
  const isMarked = (text: string): boolean => DECIMAL.test(text);
  if (!someLeaf(value, (leaf) => typeof leaf === "string" && isMarked(leaf))) return value;
  return mapText(value, (text) => (isMarked(text) ? Number(text.slice(DECIMAL_MARK.length)) : text));
}

/** `JSON.stringify`, with a `bigint` or an exact decimal written as a number. */
export function stringifyJson(value: unknown, indent?: number): string {
  const json = withExactIntegers(value, indent);
  return json?.includes(DECIMAL_MARK) ? json.replaceAll(DECIMAL_IN_JSON, "$1") : json;
}

/** `JSON.stringify`, with a `bigint` written as a number. An exact decimal keeps its mark, so it is read back exactly. */
export function withExactIntegers(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    const mark = randomUUID();
    const marked = (_key: string, item: unknown): unknown => (typeof item === "bigint" ? mark + item : item);
    return JSON.stringify(value, marked, indent).replaceAll(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
  }
}

/** Whether `value` has more than `depth` levels of arrays and objects. */
export function isNestedPast(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((item) => isNestedPast(item, depth - 1));
}

/** How deep JSON text goes, and roughly how many values it has. Far cheaper than parsing it to find out. */
export function measureJson(json: Uint8Array): { depth: number; values: number } {
  // Local, since the bundler turns a module's constants into variables, which are slower to read.
  const QUOTE = 0x22,
    COMMA = 0x2c,
    OPEN_ARRAY = 0x5b,
    BACKSLASH = 0x5c,
    CLOSE_ARRAY = 0x5d,
    OPEN_OBJECT = 0x7b,
    CLOSE_OBJECT = 0x7d;
  let [open, depth, values] = [0, 0, 0];
  for (let at = 0, end = json.length; at < end; at++) {
    const byte = json[at];
    if (byte === QUOTE) {
      for (let inner = 0; ++at < end && (inner = json[at]!) !== QUOTE;) if (inner === BACKSLASH) at++;
    } else if (byte === COMMA) {
      values++;
    } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      values++;
      if (++open > depth) depth = open;
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) {
      open--;
    }
  }
  return { depth, values };
}

function hasRoundedInteger(root: Json): boolean {
  // A loop, since the input may be nested past the stack's depth.
  const pending = [root];
  for (let value = pending.pop(); value !== undefined; value = pending.pop()) {
    if (typeof value === "number") {
      if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return true;
    } else if (Array.isArray(value)) {
      for (const item of value) if (typeof item !== "string") pending.push(item);
    } else if (isObject(value)) {
      for (const key in value) if (typeof value[key] !== "string") pending.push(value[key] ?? null);
    }
  }
  return false;
}

function quoteLargeIntegers(text: string, mark: string): string {
  let inString = false;
  return text.replaceAll(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    const isLarge = !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return isLarge ? `"${mark}${token}"` : token;
  });
}
