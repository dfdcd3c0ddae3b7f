// A write's values as lines. A short value is JSON. A long text stands behind a margin, so none can pass for a line of ours.
import type { Diff } from "../../../core/plan.ts";
import { fromLeft, inOrder } from "../../../platform/direction.ts";
import { isObject, isText, type Json, someLeaf, stringifyJson } from "../../../platform/json.ts";
import { spelledOut } from "../../../platform/unseen.ts";
import { areEqual } from "../../records/fields.ts";

/** A longer value gets lines of its own, and a longer line of those is wrapped. */
const LINE_CHARS = 100;
const NESTED_CHARS = 80;

/** An argument, or a field of one. `name` is ready to show. */
export interface Field {
  name: string;
  value: Json;
  /** What the record holds now, where that is known. */
  old?: Json;
}

export function jsonText(value: Json): string {
  return spelledOut(stringifyJson(value));
}

/** A name with a dot is quoted, since a dot joins the names of nested fields. */
export function nameText(name: string): string {
  return /^[\w$-]+$/.test(name) ? name : jsonText(name);
}

/** `new`, or `old -> new`. Undefined where either needs lines of its own. */
export function cellText({ value, old }: Omit<Field, "name">): string | undefined {
  if (!isShort(value) || (old !== undefined && !isShort(old))) return undefined;
  if (old === undefined) return jsonText(value);
  return areEqual(old, value) ? `${jsonText(value)} (same)` : `${jsonText(old)} -> ${jsonText(value)}`;
}

export function* fieldLines({ name, value, old }: Field, indent: string): Generator<string> {
  const cell = cellText({ value, old });
  if (cell !== undefined) yield inOrder(`${indent}${name}: ${cell}`);
  else if (old === undefined) yield* outline(`${name}:`, value, indent);
  else if (areEqual(old, value)) yield* outline(`${name} (same):`, value, indent);
  else {
    yield* outline(`${name} (old):`, old, indent);
    yield* outline(`${name} (new):`, value, indent);
  }
}

export function* diffLines({ title, lines }: Diff, indent: string): Generator<string> {
  yield inOrder(indent + spelledOut(title));
  for (const line of lines) {
    if (line.startsWith("\\ ")) yield indent + spelledOut(line.slice(2));
    else yield* behindMargin(line, indent);
  }
}

function* outline(head: string, value: Json, indent: string): Generator<string> {
  if (isText(value) && !isShort(value)) return yield* textLines(head, value, indent);
  if (typeof value !== "object" || value === null || isShort(value))
    return yield inOrder(`${indent}${head} ${jsonText(value)}`);
  yield inOrder(indent + head);
  for (const [key, item] of Object.entries(value))
    yield* outline(isObject(value) ? `${nameText(key)}:` : `[${key}]`, item, `${indent}  `);
}

function* textLines(head: string, text: string, indent: string): Generator<string> {
  const isCrlf = text.includes("\r\n") && !/(?<!\r)\n/.test(text);
  yield inOrder(`${indent}${head}${isCrlf ? " (its lines end in CRLF)" : ""}`);
  for (const line of text.split(isCrlf ? "\r\n" : "\n")) yield* behindMargin(line, indent);
}

/** "|" starts a line of the text, and ":" goes on with one that is wrapped. */
function* behindMargin(line: string, indent: string): Generator<string> {
  const text = spelledOut(line);
  if (text === "") yield `${indent}|`;
  for (let at = 0; at < text.length;) {
    const piece = firstPiece(text.slice(at, at + LINE_CHARS + 1));
    yield fromLeft(`${indent}${at === 0 ? "|" : ":"} ${piece}`);
    at += piece.length;
  }
}

/** It ends after a word where it can, and never inside an escape or a character. */
function firstPiece(text: string): string {
  if (text.length <= LINE_CHARS) return text;
  const afterSpace = text.lastIndexOf(" ", LINE_CHARS - 1) + 1;
  if (afterSpace > LINE_CHARS / 2) return text.slice(0, afterSpace);
  return text.slice(0, LINE_CHARS).replace(/\\(u[\da-f]{0,3})?$|[\uD800-\uDBFF]$/, "");
}

function isShort(value: Json): boolean {
  if (typeof value !== "object") return !isText(value) || (value.length <= LINE_CHARS && !hasLines(value));
  return stringifyJson(value).length <= NESTED_CHARS && !someLeaf(value, hasLines);
}

function hasLines(value: Json | undefined): boolean {
  return isText(value) && value.trim().includes("\n");
}
