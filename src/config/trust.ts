import { existsSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { writeFileAtomic } from "../core/atomic-file.ts";
import { stringifyJson } from "../core/json.ts";
import { DEFAULT_LIMITS } from "../core/limits.ts";
import { userFolders } from "../core/paths.ts";
import type { Content } from "./content.ts";
import { isTracked } from "./git.ts";
import { isFromProject, type Place } from "./places.ts";
import { readRecord, sha256 } from "./record.ts";

const RECORD_VERSION = 1;
const POWERLESS_SETTINGS = new Set([
  ...Object.keys(DEFAULT_LIMITS),
  "state",
  "typeCheck",
  "policy",
  "readOnly",
]);

/** A file as it was read. */
export interface Reading {
  place: Place;
  text: string;
  content: Content;
}

/** Why a file may not load yet, or nothing where it may. */
export async function distrust(reading: Reading, strict: boolean): Promise<string | undefined> {
  const { place, content } = reading;
  if (!isSubjectToTrust(reading) || isTrusted(reading)) return undefined;
  const settings = Object.keys(content.settings);
  // Scripts may edit a package.json, since most of it is none of our business.
  const mayBeScripted = isManifest(place) && settings.some((key) => !POWERLESS_SETTINGS.has(key));
  if (!strict && !mayBeScripted && !(await isTracked(place.path))) return undefined;
  return rememberedFingerprint(place.path) ? "has changed since it was trusted" : "is not trusted yet";
}

export function isTrusted(reading: Reading): boolean {
  return rememberedFingerprint(reading.place.path) === fingerprint(reading);
}

export function isSubjectToTrust({ place, content }: Reading): boolean {
  const isEmpty = content.entries.length === 0 && Object.keys(content.settings).length === 0;
  return isFromProject(place) && !isEmpty;
}

export function trust(reading: Reading): void {
  const path = recordPath(reading.place.path);
  readRecord(path, RECORD_VERSION);
  writeFileAtomic(
    path,
    stringifyJson({ version: RECORD_VERSION, file: reading.place.path, sha256: fingerprint(reading) }, 2),
  );
}

/** Whether the file had been trusted. */
export function revokeTrust(file: string): boolean {
  const path = recordPath(file);
  const wasTrusted = existsSync(path);
  rmSync(path, { force: true });
  return wasTrusted;
}

/** One record for each file, so that two commands at once lose nothing. */
export function trustFolder(): string {
  return join(userFolders().state, "trust");
}

function rememberedFingerprint(file: string): unknown {
  try {
    return readRecord(recordPath(file), RECORD_VERSION)?.sha256;
  } catch {
    // It trusts nothing, and `codemode trust` will say what is wrong with it.
    return undefined;
  }
}

function recordPath(file: string): string {
  // The folder is part of what is trusted: the same command means another program elsewhere.
  const folder = existsSync(dirname(file)) ? realpathSync(dirname(file)) : dirname(file);
  return join(trustFolder(), `${sha256(join(folder, basename(file))).slice(0, 32)}.json`);
}

function fingerprint({ place, text, content }: Reading): string {
  return sha256(isManifest(place) ? stringifyJson(content.settings) : text);
}

function isManifest(place: Place): boolean {
  return basename(place.path) === "package.json";
}
