import { randomUUID } from "node:crypto";

/** An integer past 2^53 is a `bigint`, so that ids stay exact. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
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

/** `JSON.stringify`, with a `bigint` written as a number. */
export function stringifyJson(value: unknown, indent?: number): string {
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
