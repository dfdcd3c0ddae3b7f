import { isObject, type Json, type JsonObject } from "../platform/json.ts";
import { parseDocument } from "./parse.ts";
import { readTextFile, type TextFile } from "./text-file.ts";

export interface Document extends TextFile {
  content: JsonObject;
}

export async function readDocument(path: string): Promise<Document | undefined> {
  const file = readTextFile(path);
  return file && { ...file, content: await parseDocument(path, file.text) };
}

export function valueAt(root: Json | undefined, keys: string[]): Json | undefined {
  return keys.reduce(
    (value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined),
    root,
  );
}

export function objectAt(root: Json | undefined, keys: string[]): JsonObject {
  const value = valueAt(root, keys);
  return isObject(value) ? value : {};
}

export function stringsAt(root: Json | undefined, keys: string[]): string[] {
  const value = valueAt(root, keys);
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}
