// Pairs the arguments of a write with the fields of its record, and says how an old value may be shown.
import { isDeepStrictEqual } from "node:util";
import {
  isObject,
  isText,
  type Json,
  type JsonObject,
  objectFrom,
  withShortestNumbers,
} from "../../platform/json.ts";
import { fieldsOf, type Item } from "./results.ts";
import type { Argument } from "./usage.ts";
import { looksSecret, plain, wordsOf } from "./words.ts";

export interface Field {
  /** The same for all arguments that set it. */
  name: string;
  words: string[];
  value: Json;
}

const NAMING = /^(id|number|name|title|login)$/;

export function fieldFor({ path, name }: Argument, { record, text }: Item): Field | undefined {
  if (text === "other") return undefined;
  const key = path.at(-1) as string;
  // A page may have a `title` of its own and another among its `properties`.
  const holder = record[path.at(-2) ?? ""];
  const fields = fieldsOf(isObject(holder) && path.length > 1 ? holder : record);
  const bare = key.replace(/^new(?=[_A-Z])/, "");
  const keys = text && /^(contents|text)$/.test(name) ? [key, "content"] : [key, bare, name];
  const found = keys.find((each) => fields.has(plain(each)));
  if (found === undefined) return undefined;
  return { name: plain(found), words: wordsOf(found), value: fields.get(plain(found))! };
}

/** The part of an old value that stands against the new one. It is undefined where nothing can be shown. */
export function shownOf(old: Json, given: Json): Json | undefined {
  // The keys that the write leaves out are shown too, since the server may replace the whole object.
  if (isObject(old) && isObject(given)) {
    const entries = Object.entries(old).flatMap(([key, item]) => {
      const shown = looksSecret(key)
        ? undefined
        : shownOf(item, Object.hasOwn(given, key) ? given[key]! : item);
      return shown === undefined ? [] : [[key, shown] as const];
    });
    return entries.length > 0 || Object.keys(old).length === 0 ? objectFrom(entries) : undefined;
  }
  if (Array.isArray(old)) {
    if (!Array.isArray(given) && given !== null) return undefined;
    const items = old.map((item) => (isObject(item) && !given?.some(isObject) ? namesIn(item) : item));
    return items.includes(undefined) || hasSecret(items as Json[]) ? undefined : (items as Json[]);
  }
  if (isObject(old)) return Array.isArray(given) ? undefined : namesIn(old);
  return old === null || given === null || typeof given !== "object" ? old : undefined;
}

export function areEqual(old: Json, given: Json): boolean {
  return isDeepStrictEqual(withShortestNumbers(old), withShortestNumbers(given));
}

/** Puts the values where their arguments stand. */
export function nested(values: [path: Argument["path"], value: Json][]): JsonObject {
  const build = (entries: typeof values, depth: number): Json => {
    const [path, value] = entries[0]!;
    if (path.length === depth) return value;
    if (path[depth] === 0) return [build(entries, depth + 1)];
    const keys = [...new Set(entries.map(([each]) => each[depth] as string))];
    return objectFrom(
      keys.map((key) => [
        key,
        build(
          entries.filter(([each]) => each[depth] === key),
          depth + 1,
        ),
      ]),
    );
  };
  return build(values, 0) as JsonObject;
}

/** `milestone=3` may be the id or the number of the record's milestone, so the old one is shown by all its names. */
function namesIn(value: JsonObject): JsonObject | undefined {
  const names = Object.entries(value).filter(([key, item]) => NAMING.test(key) && typeof item !== "object");
  return names.length > 0 ? objectFrom(names) : undefined;
}

/** Also in a pair such as `{ name: "API_TOKEN", value: … }`. */
function hasSecret(value: Json): boolean {
  if (Array.isArray(value)) return value.some(hasSecret);
  if (!isObject(value)) return false;
  const isSecretPair =
    "value" in value && [value.name, value.key].some((name) => isText(name) && looksSecret(name));
  return isSecretPair || Object.entries(value).some(([key, item]) => looksSecret(key) || hasSecret(item));
}
