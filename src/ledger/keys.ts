import { createHash } from "node:crypto";
import type { CallRecord } from "../core/calls.ts";
import { fullName } from "../core/source.ts";
import { sha256 } from "../platform/digest.ts";
import { isObject, type Json, type JsonObject, stringifyJson } from "../platform/json.ts";

/** Equal for calls of the same tool with the same arguments and files, in whichever order their keys stand. */
export function callKey(tool: CallRecord["tool"], args: JsonObject, files: CallRecord["files"] = {}): string {
  const named = Object.keys(files).length > 0 ? [files] : [];
  return createHash("sha256")
    .update(stringifyJson([fullName(tool), sorted(args), ...named]))
    .digest("base64");
}

export function keyOf(record: Pick<CallRecord, "tool" | "arguments" | "files" | "key">): string | undefined {
  if (record.arguments) record.key ??= callKey(record.tool, record.arguments, record.files);
  return record.key;
}

/** A script as it counts for "the same script". The lines that a reply tells the model to add make no difference. */
export function essenceOf(code: string): string {
  return code.replaceAll(/^codemode\.acknowledge\(\d+\).*$/gm, "").trim();
}

/** The place of a request from version 1 of the store, whose digest cannot be taken apart. */
export const UNKNOWN_PLACE = "?";

/** `place` tells the gateways of one machine apart, which work in different projects. */
export function requestDigest(place: string, code: string): string {
  return sha256(JSON.stringify([place, essenceOf(code)]));
}

function sorted(value: Json): Json {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, sorted(item)]));
}
