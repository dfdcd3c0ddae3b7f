import { isObject, type Json, type JsonObject, listOf, objectOf } from "../platform/json.ts";
import { parseDocument } from "./parse.ts";
import { chownSync, readFileSync, statSync } from "node:fs";
import { writeFileAtomic } from "../platform/atomic-file.ts";
import { decode, type Decoded } from "../platform/decode.ts";
import { realLocation } from "../platform/disk.ts";
import { causedBy, CodemodeError } from "../core/errors.ts";
import { errnoOf, messageOf } from "../platform/errors.ts";
import { FIXED_LIMITS, MB } from "../core/limits.ts";

export type TextFile = Decoded & { bytes: Buffer };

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

/** A file's text, however it was saved, or nothing where there is no such file. */
export function readTextFile(path: string, details: JsonObject = {}): TextFile | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.isDirectory()) throw new Error("it is a folder");
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > FIXED_LIMITS.configFileBytes)
      throw new Error(`it is larger than ${FIXED_LIMITS.configFileBytes / MB} MB`);
    const bytes = readFileSync(path);
    return { bytes, ...decode(bytes) };
  } catch (error) {
    if (errnoOf(error) === "ENOTDIR") return undefined;
    const why = errnoOf(error) === "EACCES" ? "permission is denied" : messageOf(error);
    throw new CodemodeError("config", `Cannot read ${path}: ${why}.`, details, { cause: error });
  }
}

/** `text` in the encoding that `file` was saved with. A new file gets UTF-8. */
export function encodeLike(file: TextFile | undefined, text: string): Buffer {
  const marked = file?.hasBom ? `\uFEFF${text}` : text;
  if (file?.encoding === "utf-16le") return Buffer.from(marked, "utf16le");
  if (file?.encoding === "utf-16be") return Buffer.from(marked, "utf16le").swap16();
  // A legacy code page cannot hold every path, and hosts read UTF-8.
  return Buffer.from(marked);
}

/** Keeps the file's mode and owner. If it is a link, as dotfile managers make, this writes to the link's target. */
export function replaceFile(path: string, bytes: Uint8Array): void {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    const target = realLocation(path);
    writeFileAtomic(target, bytes, stats && stats.mode & 0o777);
    if (stats) keepOwner(target, stats);
  } catch (cause) {
    throw causedBy(cause, "config", `Cannot write ${path}, which is unchanged: ${messageOf(cause)}`);
  }
}

/** Otherwise an edit under `sudo` would give the file to root, and its user could no longer read it. */
function keepOwner(path: string, { uid, gid }: { uid: number; gid: number }): void {
  try {
    chownSync(path, uid, gid);
  } catch {
    // Only root may give a file away, and some file systems have no owners.
  }
}
