import { createHash } from "node:crypto";
import type { CallRecord } from "../core/calls.ts";
import { fullName } from "../core/source.ts";
import { isObject, type Json, type JsonObject, stringifyJson } from "../platform/json.ts";

/** Equal for calls of the same tool with the same arguments, in whichever order their keys stand. */
export function callKey(tool: CallRecord["tool"], args: JsonObject): string {
  return createHash("sha256")
    .update(stringifyJson([fullName(tool), sorted(args)]))
    .digest("base64");
}

export function keyOf(record: Pick<CallRecord, "tool" | "arguments" | "key">): string | undefined {
  if (record.arguments) record.key ??= callKey(record.tool, record.arguments);
  return record.key;
}

function sorted(value: Json): Json {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, sorted(item)]));
}
