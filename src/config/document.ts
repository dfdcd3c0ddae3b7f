import { isObject, type Json, type JsonObject, listOf, objectOf } from "../platform/json.ts";
import { parseDocument } from "./parse.ts";
import { readTextFile, type TextFile } from "./text-file.ts";

export interface Document extends TextFile {
  content: JsonObject;
}

export async function readDocument(path: string): Promise<Document | undefined> {
  const file = readTextFile(path);
  return file && { ...file, content: await parseDocument(path, file.text) };
}

/** What each of another program's files holds. A broken one counts as empty: that program reports it to the user. */
export async function readLeniently(paths: string[]): Promise<JsonObject[]> {
  const documents = await Promise.all(paths.map((path) => readDocument(path).catch(() => undefined)));
  return documents.map((document) => document?.content ?? {});
}

export function valueAt(root: Json | undefined, keys: string[]): Json | undefined {
  return keys.reduce(
    (value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined),
    root,
  );
}

export function objectAt(root: Json | undefined, keys: string[]): JsonObject {
  return objectOf(valueAt(root, keys));
}

export function stringsAt(root: Json | undefined, keys: string[]): string[] {
  return listOf(valueAt(root, keys)).filter((item) => typeof item === "string");
}
