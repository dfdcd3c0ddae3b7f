import { existsSync, readFileSync } from "node:fs";
import { writeFileAtomic } from "../platform/atomic-file.ts";
import { causedBy, CodemodeError, configError } from "../core/errors.ts";
import { messageOf } from "../platform/errors.ts";
import { isObject, type JsonObject } from "../platform/json.ts";

/** A JSON file of codemode's own. One that cannot be understood is an error, so that nothing overwrites it. */
export function readRecord(path: string, version: number): JsonObject | undefined {
  if (!existsSync(path)) return undefined;
  let record: unknown;
  try {
    record = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (cause) {
    if (cause instanceof SyntaxError) throw damagedRecord(path, { cause });
    throw causedBy(cause, "config", `Cannot read ${path}: ${messageOf(cause)}.`);
  }
  if (!isObject(record) || record.version === undefined) throw damagedRecord(path);
  if (record.version === version) return record;
  const advice = "Upgrade codemode, or delete it.";
  throw configError(`${path} was written by another version of codemode. ${advice}`);
}

export function writeRecord(path: string, version: number, fields: object): void {
  writeFileAtomic(path, JSON.stringify({ version, ...fields }, undefined, 2));
}

export function damagedRecord(path: string, options?: ErrorOptions): CodemodeError {
  return new CodemodeError("config", `${path} is damaged. Delete it and try again.`, {}, options);
}
