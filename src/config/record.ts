import { createHash } from "node:crypto";
import { CodemodeError } from "../core/errors.ts";
import { isObject, type Json, type JsonObject, parseJson } from "../core/json.ts";
import { readTextFile } from "./text-file.ts";

/** A file of codemode's own state. One that cannot be understood is an error, so that nothing overwrites it. */
export function readRecord(path: string, version: number): JsonObject | undefined {
  const file = readTextFile(path);
  if (!file) return undefined;
  let record: Json;
  try {
    record = parseJson(file.text);
  } catch {
    throw new CodemodeError("config", `${path} is damaged. Delete it and try again.`);
  }
  if (isObject(record) && record.version === version) return record;
  throw new CodemodeError(
    "config",
    `${path} was written by another version of codemode. Upgrade codemode, or delete it.`,
  );
}

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}
