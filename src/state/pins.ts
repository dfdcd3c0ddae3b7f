// What the user has accepted of one server's tools.
import { statSync } from "node:fs";
import { join } from "node:path";
import { isObject, type JsonObject, stringifyJson } from "../platform/json.ts";
import { userFolders } from "../platform/paths.ts";
import type { Tool } from "../core/source.ts";
import { damagedRecord, readRecord, writeRecord } from "./record.ts";
import { sha256 } from "../platform/digest.ts";

const VERSION = 1;

/** By tool. A definition is JSON text, and is kept only once `codemode trust` has shown it. */
export type Pins = Map<string, { effect: Tool["effect"]; definition?: string }>;

export function pinsPath(identity: unknown): string {
  return join(userFolders().state, "tools", `${sha256(stringifyJson(identity)).slice(0, 32)}.json`);
}

export function readPins(path: string): Pins {
  const { tools = {} } = readRecord(path, VERSION) ?? ({} as JsonObject);
  if (!isObject(tools) || !Object.values(tools).every(isObject)) throw damagedRecord(path);
  return new Map(Object.entries(tools)) as Pins;
}

export function writePins(path: string, pins: Pins): void {
  writeRecord(path, VERSION, { tools: Object.fromEntries(pins) });
}

/** Changes with each write. */
export function pinsStamp(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.ctimeMs;
}
