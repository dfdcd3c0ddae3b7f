// What a script and a server send each other is read with `parseExactJson`, and `stringifyJson` writes it again with
// the same digits and the same order of keys. In between, a number such as `1.0` is a marked string, which `digitsOf`
// tells from text. Code that judges such data, or hands it to a JavaScript program, takes `withRoundedDecimals` of it.
import { unescape } from "node:querystring";
import { attempt } from "./errors.ts";
import { digitsOf, isLongDecimal, MARK, marksLongDecimal, withMarks, withoutMarks } from "./json-marks.ts";

export { digitsOf, isLongDecimal };

/** An integer past 2^53 is a `bigint`, so that ids stay exact. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** The objects whose keys stand in an order that JavaScript would not give them. */
const ordered = new WeakSet<object>();

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether it is a string in the JSON. A number that has kept its digits is a string too, but a marked one. */
export function isText(value: Json | undefined): value is string {
  return typeof value === "string" && digitsOf(value) === undefined;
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
  return someValue(value, isRoundedInteger) ? withRoundedDecimals(parseExactJson(text)) : value;
}

/**
 * As `parseJson`, and it also keeps each number's digits and the order of keys. That takes a second reading of the
 * text, which `holdsNoData` can spare.
 */
export function parseExactJson(text: string, holdsNoData?: (value: Json) => boolean): Json {
  // This comes first, since marks could make broken text valid.
  const value: Json = JSON.parse(text);
  const marked = holdsNoData?.(value) ? text : withMarks(text);
  return marked === text ? value : settled(JSON.parse(marked));
}

/** Gives undefined for text that is not JSON. */
export function jsonIn(text: string): Json | undefined {
  return attempt(() => parseJson(text));
}

/** Gives undefined for text that is not JSON. */
export function exactJsonIn(text: string): Json | undefined {
  return attempt(() => parseExactJson(text));
}

/** `Object.fromEntries`, with the keys in the order given. That function and `{ ...object }` put "2024" first. */
export function objectFrom<Value>(entries: (readonly [string, Value])[]): Record<string, Value> {
  const object = Object.fromEntries(entries);
  if (Object.keys(object).every((key, at) => key === entries[at]?.[0])) return object;
  const keys = entries.map(([key]) => key);
  const ownKeys = (): (string | symbol)[] => [
    ...new Set([...keys.filter((key) => Object.hasOwn(object, key)), ...Reflect.ownKeys(object)]),
  ];
  const inOrder = new Proxy(object, { ownKeys });
  ordered.add(inOrder);
  return inOrder;
}

export function mapValues<T, U>(
  record: Record<string, T>,
  change: (value: T, key: string) => U,
): Record<string, U> {
  const entries = Object.entries(record).map(([key, value]) => [key, change(value, key)] as const);
  return ordered.has(record) ? objectFrom(entries) : Object.fromEntries(entries);
}

/** The value under a key that the object has itself, so that a key such as "constructor" finds nothing inherited. */
export function ownValue(object: JsonObject | undefined, key: string): Json | undefined {
  return object && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** "rows[2].id" */
export function pathText(path: readonly (string | number)[]): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
  return steps.join("").replace(/^\./, "");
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
  if (typeof value === "string") return value.startsWith(MARK) ? value : (change(value) as Value);
  if (Array.isArray(value)) return value.map((item: unknown) => mapText(item, change)) as Value;
  return isObject(value) ? (mapValues(value, (item) => mapText(item, change)) as Value) : value;
}

/** A copy of `value` with its secrets hidden, also where one is a key or a number. */
export function masked<Value>(value: Value, mask: (text: string) => string): Value {
  if (Array.isArray(value)) return value.map((item: unknown) => masked(item, mask)) as Value;
  if (isObject(value)) {
    const entries = Object.entries(value).map(([key, item]) => [mask(key), masked(item, mask)] as const);
    return objectFrom(entries) as Value;
  }
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "bigint") return value;
  const text = digitsOf(value) ?? String(value);
  const hidden = mask(text);
  return hidden === text ? value : (hidden as Value);
}

/** Whether a string, number or boolean anywhere in `value` passes the test. */
export function someLeaf(value: Json | undefined, test: (leaf: Json | undefined) => boolean): boolean {
  if (typeof value !== "object") return test(value);
  if (Array.isArray(value)) return value.some((item) => someLeaf(item, test));
  for (const key in value) if (someLeaf(value[key], test)) return true;
  return false;
}

/** `value` as `parseJson` would have read it: plain numbers in plain objects. It is `value` itself if it is that. */
export function withRoundedDecimals<Value>(value: Value): Value {
  return isPlain(value) ? value : (plainCopy(value, Number) as Value);
}

/** For comparing. Two ways to write a number, such as `1.0` and `1`, give the same JSON, and two numbers never do. */
export function withShortestNumbers<Value>(value: Value): Value {
  return isPlain(value) ? value : (plainCopy(value, shortest) as Value);
}

/** `JSON.stringify`, with a `bigint` or a number that has kept its digits written as a number. */
export function stringifyJson(value: unknown, indent?: number): string {
  return withoutMarks(markedJson(value, indent));
}

/** As `stringifyJson`, and says whether the text has a decimal that a double cannot hold. */
export function writeJson(value: Json): { json: string; hasLongDecimal: boolean } {
  const marked = markedJson(value);
  return { json: withoutMarks(marked), hasLongDecimal: marksLongDecimal(marked) };
}

/** Whether JSON text has a decimal that a double cannot hold. */
export function hasLongDecimal(json: string): boolean {
  return marksLongDecimal(withMarks(json));
}

/** Whether `value` has more than `depth` levels of arrays and objects. */
export function isNestedPast(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (depth === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isNestedPast(item, depth - 1));
  for (const key in value) if (isNestedPast((value as JsonObject)[key], depth - 1)) return true;
  return false;
}

/** Whether `root`, or anything in it, passes the test. A loop, since it may be nested past the stack's depth. */
function someValue(root: unknown, test: (value: unknown) => boolean): boolean {
  const pending = [root];
  while (pending.length > 0) {
    const value = pending.pop();
    if (test(value)) return true;
    if (Array.isArray(value)) for (const item of value) pending.push(item);
    else if (isObject(value)) for (const key in value) pending.push(value[key]);
  }
  return false;
}

function isRoundedInteger(value: unknown): boolean {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function markedJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    return JSON.stringify(value, (_key, item) => (typeof item === "bigint" ? MARK + item : item), indent);
  }
}

/** Takes the marks off keys and off large integers, in what was just parsed. */
function settled(value: Json): Json {
  if (typeof value !== "object" || value === null) {
    const digits = digitsOf(value);
    return digits && /^-?[1-9]\d*$/.test(digits) ? BigInt(digits) : value;
  }
  if (Array.isArray(value)) return value.map(settled);
  let hasMarkedKey = false;
  for (const key in value) {
    value[key] = settled(value[key]!);
    hasMarkedKey ||= key.startsWith(MARK);
  }
  return hasMarkedKey
    ? objectFrom(Object.entries(value).map(([key, item]) => [digitsOf(key) ?? key, item]))
    : value;
}

function isPlain(root: unknown): boolean {
  return !someValue(root, (value) => digitsOf(value) !== undefined || ordered.has(value as object));
}

function plainCopy(value: unknown, numberOf: (digits: string) => Json): unknown {
  if (Array.isArray(value)) return value.map((item) => plainCopy(item, numberOf));
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plainCopy(item, numberOf)]));
  const digits = digitsOf(value);
  return digits === undefined ? value : numberOf(digits);
}

function shortest(digits: string): Json {
  const whole = /^(-?\d+)\.0+$/.exec(digits)?.[1];
  if (whole) return parseJson(whole);
  return isLongDecimal(digits) ? MARK + digits : Number(digits);
}
