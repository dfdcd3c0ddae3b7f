import { basename } from "node:path";
import { isObject, type Json, stringifyJson } from "../platform/json.ts";
import { DEFAULT_LIMITS } from "../core/limits.ts";
import { sha256 } from "../platform/digest.ts";
import { trustedFingerprint } from "../state/trust.ts";
import type { Content, Entry } from "./content.ts";
import { isTracked } from "../state/git.ts";
import { isFromProject, type Place } from "./places.ts";
import { RETIRED_SETTING } from "./settings/layer.ts";
import { masker } from "../platform/mask.ts";
import { namedArguments, secretsIn } from "./secrets.ts";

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

/** A broken file that came with a clone is only reported, so that it cannot keep the gateway from starting. */
export async function needsTrustIfBroken(place: Place, strict: boolean): Promise<boolean> {
  return isFromProject(place) && (strict || isTracked(place.path));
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

/** All that trusting a file would let it run or set. Variables stay unexpanded, and values stay on one line. */
export function review({ place, entries, settings }: Content): string[] {
  const lines = Object.entries(settings).map(([key, value]) => `    ${field(key, value)}`);
  return [place.path, ...entries.flatMap(entryLines), ...(lines.length > 0 ? ["  settings", ...lines] : [])];
}

function entryLines({ name, value }: Entry): string[] {
  const heading = `  server ${stringifyJson(name)}`;
  if (!isObject(value)) return [heading];
  const { command, args, ...rest } = value;
  const words = [command ?? [], args ?? []]
    .flat()
    .map((word) => (typeof word === "string" ? word : stringifyJson(word)));
  const runs =
    words.length > 0 ? [`runs: ${hidden(words.map(quoted).join(" "), namedArguments(words))}`] : [];
  const fields = Object.entries(rest).map(([key, item]) => field(key, item));
  return [heading, ...[...runs, ...fields].map((line) => `    ${line}`)];
}

function field(key: string, value: Json): string {
  return `${quoted(key)}: ${hidden(stringifyJson(value), namedValues(key, value))}`;
}

function namedValues(name: string, value: Json): [string, string][] {
  if (typeof value === "string") return [[name, value]];
  if (name === "secretKeys" && Array.isArray(value))
    return value.flatMap((key) => namedValues("tokens", key));
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    namedValues(/^(tokens|security)$/.test(name) ? "tokens" : key, item),
  );
}

/** Only plain tokens are masked: a mask must not be able to hide a command, a path or a host. */
function hidden(text: string, values: [name: string, value: string][]): string {
  const secrets = values.flatMap(([name, value]) => secretsIn(name, value));
  return masker(secrets.filter((secret) => /^\w[\w+=-]{7,}$/.test(secret)))(text);
}

function quoted(word: string): string {
  return /^[^\s"']+$/.test(word) ? word : JSON.stringify(word);
}
