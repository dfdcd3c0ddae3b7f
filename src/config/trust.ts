import { basename } from "node:path";
import { stringifyJson } from "../platform/json.ts";
import { DEFAULT_LIMITS } from "../core/limits.ts";
import { sha256 } from "../platform/digest.ts";
import { saveTrust, trustedFingerprint } from "../state/trust.ts";
import type { Content } from "./content.ts";
import { isTracked } from "../state/git.ts";
import { isFromProject, type Place } from "./places.ts";
import { RETIRED_SETTING } from "./settings/layer.ts";

const POWERLESS_SETTINGS = new Set([
  // These two would let a script have the store drop other projects' runs.
  ...Object.keys(DEFAULT_LIMITS).filter((name) => name !== "runRetention" && name !== "maxStoreSize"),
  "state",
  "typeCheck",
  "policy",
  "readOnly",
  "approve",
  "pinTools",
  RETIRED_SETTING,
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
  // Scripts are allowed to edit a package.json, so settings there that grant anything need trust even if untracked.
  const mayBeScripted = isManifest(place) && settings.some((key) => !POWERLESS_SETTINGS.has(key));
  if (!strict && !mayBeScripted && !(await isTracked(place.path))) return undefined;
  return trustedFingerprint(place.path) ? "has changed since it was trusted" : "is not trusted yet";
}

export function isTrusted(reading: Reading): boolean {
  return trustedFingerprint(reading.place.path) === fingerprint(reading);
}

export function isSubjectToTrust({ place, content }: Reading): boolean {
  const isEmpty = content.entries.length === 0 && Object.keys(content.settings).length === 0;
  return isFromProject(place) && !isEmpty;
}

export function trust(reading: Reading): void {
  saveTrust(reading.place.path, fingerprint(reading));
}

function fingerprint({ place, text, content }: Reading): string {
  return sha256(isManifest(place) ? stringifyJson(content.settings) : text);
}

function isManifest(place: Place): boolean {
  return basename(place.path) === "package.json";
}
