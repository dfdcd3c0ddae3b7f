import { basename } from "node:path";
import { stringifyJson } from "../platform/json.ts";
import { DEFAULT_LIMITS } from "../core/limits.ts";
import { sha256 } from "../platform/digest.ts";
import { trustedFingerprint } from "../state/trust.ts";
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

/** Why a file may not load yet, or nothing where it may. */
export async function distrust(content: Content, strict: boolean): Promise<string | undefined> {
  if (!isSubjectToTrust(content) || isTrusted(content)) return undefined;
  const { place } = content;
  const settings = Object.keys(content.settings);
  // Scripts are allowed to edit a package.json, so settings there that grant anything need trust even if untracked.
  const mayBeScripted = isManifest(place) && settings.some((key) => !POWERLESS_SETTINGS.has(key));
  if (!strict && !mayBeScripted && !(await isTracked(place.path))) return undefined;
  return trustedFingerprint(place.path) ? "has changed since it was trusted" : "is not trusted yet";
}

export function isTrusted(content: Content): boolean {
  return trustedFingerprint(content.place.path) === fingerprintOf(content);
}

export function isSubjectToTrust({ place, entries, settings }: Content): boolean {
  return isFromProject(place) && entries.length + Object.keys(settings).length > 0;
}

export function fingerprintOf({ place, text, settings }: Content): string {
  return sha256(isManifest(place) ? stringifyJson(settings) : text);
}

function isManifest(place: Place): boolean {
  return basename(place.path) === "package.json";
}
