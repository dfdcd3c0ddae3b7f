// Finds the records in a read's result. What is nested in a record is never taken for one.
import type { ToolResult } from "../../core/source.ts";
import { isObject, isText, type Json, type JsonObject } from "../../platform/json.ts";
import { remembered } from "../../platform/maps.ts";
import { bodyText, bodyValue, unwrap } from "../dispatch/unwrap.ts";
import { idText, type Target } from "./target.ts";
import type { Usage } from "./usage.ts";
import { HOLDERS, ID_WORDS, plain, WRAPPERS, wordsOf } from "./words.ts";

export interface Item {
  /** A text stands under `content`. */
  record: JsonObject;
  /** Its kind. */
  nouns: string[];
  isListed: boolean;
  /** Set where the result is one text. Only a file's text is known to be all that the record holds. */
  text?: "file" | "other";
}

const MAX_DEPTH = 6;
/** With one of these, a read gives a part of the record, or the record as it once was. */
const PARTIAL =
  /^(head|tail|offset|limit|range|(start|end|max)?(line|byte|char|length)s?|version|revision|asof)$/;
const PATH = /^(path|filepath|filename|uri)$/;
const ABOUT_FILE = /info|meta|stat|detail|summary|preview/i;

/** `own` is the record that the read's arguments name, if it reads a single one. */
export function itemsIn(
  usage: Usage,
  own: Target | undefined,
  result: ToolResult,
  maxNesting: number,
): Item[] {
  const reply = unwrap(usage.tool, result, maxNesting);
  if (reply.result.kind === "blocks") return [];
  const data = bodyValue(reply);
  if (!own) return listedIn(data, usage.nouns, false, 0);
  if (usage.given.some(({ name }) => PARTIAL.test(name))) return [];

  const item = { nouns: own.nouns, isListed: false };
  const isNamedFile = own.nouns.includes("file");
  if (!isNamedFile && !PATH.test(own.id.name)) {
    if (isText(data)) return [{ ...item, record: { content: data }, text: "other" }];
    const record = singleIn(data, own);
    return record ? [{ ...item, record }] : [];
  }
  if (ABOUT_FILE.test(usage.tool.name)) return [];
  if (isText(data)) return [{ ...item, record: { content: data }, text: "file" }];
  // JSON in a text may be a record about the file, or what a JSON file holds.
  const record = singleIn(data, own);
  const isRecord = usage.places || result.structuredContent || (record && hasId(record, own));
  if (isRecord) return record ? [{ ...item, record, text: "file" }] : [];
  const isSure = isNamedFile && !(record && fieldsOf(record).has("content"));
  return isSure ? [{ ...item, record: { content: bodyText(reply) }, text: "file" }] : [];
}

/** A record's fields by their plain names, with those in a dict such as `properties` unless it has them itself. */
export const fieldsOf = remembered((record: JsonObject): ReadonlyMap<string, Json> => {
  const entries = Object.entries(record);
  const held = entries.flatMap(([key, value]) =>
    isObject(value) && /^(fields|properties|attributes)$/.test(key) ? Object.entries(value) : [],
  );
  return new Map([...held, ...entries].map(([key, value]) => [plain(key), value]));
});

/** The field that tells a record from others of its kind, and its value. */
export function ownIdOf({ record, nouns }: Pick<Item, "record" | "nouns">): string | undefined {
  const own = new Map(Object.entries(record).map(([key, value]) => [plain(key), value]));
  for (const word of ID_WORDS) {
    const id = idText(own.get(word)) ?? idText(own.get(`${nouns.at(-1)}${word}`));
    if (id !== undefined) return `${word}=${id}`;
  }
  return undefined;
}

function hasId(record: JsonObject, { id, value }: Target): boolean {
  return [id.name, id.words.at(-1) ?? ""].some((name) => idText(fieldsOf(record).get(name)) === value);
}

function singleIn(data: Json, own: Target): JsonObject | undefined {
  if (Array.isArray(data)) {
    const [only] = data;
    return data.length === 1 && isObject(only) && hasId(only, own) ? only : undefined;
  }
  if (!isObject(data)) return undefined;
  if (ownIdOf({ record: data, nouns: own.nouns })) return data;
  const inner = Object.entries(data).find(([key, value]) => {
    const word = wordsOf(key).at(-1) ?? "";
    return isObject(value) && (word === own.nouns.at(-1) || WRAPPERS.has(word));
  });
  const [only, second] = Object.values(data);
  if (inner) return singleIn(inner[1], own);
  // A tool whose name has no noun may wrap its record in any key.
  const isWrapped = own.nouns.length === 0 && second === undefined && isObject(only);
  return isWrapped && !HOLDERS.has(wordsOf(Object.keys(data)[0]!).join()) ? singleIn(only, own) : data;
}

function listedIn(data: Json, nouns: string[], isListed: boolean, depth: number): Item[] {
  if (depth > MAX_DEPTH) return [];
  if (Array.isArray(data)) return data.flatMap((item) => listedIn(item, nouns, true, depth + 1));
  if (!isObject(data)) return [];
  if (isRecordIn(data, nouns, isListed)) {
    const type = [data["__typename"], data.object].find(isText);
    return [{ record: data, nouns: type ? narrowed(nouns, type) : nouns, isListed }];
  }
  return Object.entries(data).flatMap(([key, value]) =>
    typeof value === "object" ? listedIn(value, narrowed(nouns, key), isListed, depth + 1) : [],
  );
}

function isRecordIn(data: JsonObject, nouns: string[], isListed: boolean): boolean {
  if (isObject(data.node)) return false;
  if (isListed) return Object.values(data).some((value) => typeof value !== "object");
  // A page may have a `number` or a `name` too.
  const isPage = Object.entries(data).some(
    ([key, value]) => Array.isArray(value) && narrowed(nouns, key) === nouns,
  );
  return isPage ? "id" in data : ownIdOf({ record: data, nouns }) !== undefined;
}

/** A key such as `labels` says what is under it better than the tool's name does. */
function narrowed(nouns: string[], key: string): string[] {
  const words = wordsOf(key);
  const last = words.at(-1) ?? "";
  return last === nouns.at(-1) || (words.length === 1 && WRAPPERS.has(last)) || /\d/.test(key)
    ? nouns
    : words;
}
