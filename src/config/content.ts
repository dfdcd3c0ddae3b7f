import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { CodemodeError, configError } from "../core/errors.ts";
import { isObject, type Json, type JsonObject, mapValues } from "../platform/json.ts";
import { objectAt, readTextFile, valueAt } from "./document.ts";
import type { Dialect } from "./hosts/host.ts";
import { COMMON_DIALECT, HOSTS } from "./hosts/table.ts";
import type { Place } from "./places.ts";
import { messageOf } from "../platform/errors.ts";
import { parseDocument } from "./parse.ts";
import { distFile, packageRoot } from "../platform/paths.ts";
import { realPathOf } from "../platform/disk.ts";

/** The binary or its launcher, a package spec for it, or a path into an installed copy. */
const OWN_PROGRAM = /(^|[\\/])codemode(@[^\\/]*|\.cmd|\.exe|\.sh|[\\/]dist[\\/]cli[\\/]main\.js)?$/i;

export const MOVED_FILE_VERSION = 1;

const SERVER_SECTIONS: [keys: string[], dialect: Dialect][] = [
  [["mcpServers"], COMMON_DIALECT],
  [["servers"], HOSTS.vscode],
  [["mcp", "servers"], HOSTS.vscode],
  [["mcp_servers"], HOSTS.codex],
  [["context_servers"], HOSTS.zed],
  [["mcp"], HOSTS.opencode],
];
export const SERVER_KEYS = SERVER_SECTIONS.map(([keys]) => keys);
const NOT_SETTINGS = new Set([...SERVER_KEYS.map(([key]) => key), "codemode", "inputs", "$schema"]);

export interface Entry {
  name: string;
  /** As the file has it. */
  value: Json;
  dialect: Dialect;
  /** Set where the host has it switched off in a way that the user may not expect here. */
  whyOff?: string;
}

/** The servers and settings that were read from a place. */
export interface Content {
  place: Place;
  text: string;
  /** Entries that start codemode itself are left out. */
  entries: Entry[];
  settings: JsonObject;
  /** Mistakes in the file's layout. */
  faults: string[];
}

export function contentOf(document: JsonObject, place: Place, text = ""): Content {
  if (place.isMoved) requireMovedFileVersion(document, place.path);
  const root = objectAt(document, place.isMoved ? [] : (place.within ?? []));
  const faults: string[] = [];
  const isBareMap = !place.host && hasBareEntries(root);
  const { codemode: _settings, ...bare } = root;
  const entries = isBareMap ? entriesIn(bare) : sectionEntries(root, place, faults);
  const settings = place.holds === "servers" ? {} : settingsOf(root, place, isBareMap);
  if (place.holds === "settings") return { place, text, entries: [], settings, faults: [] };
  const misspelt = Object.keys(root).find(
    (key) => /^mcp[-_ ]?servers?$/i.test(key) && !NOT_SETTINGS.has(key),
  );
  if (misspelt) faults.push(`"${misspelt}" is not read. Did you mean "mcpServers"?`);
  return { place, text, entries: entries.filter((entry) => !isOwnEntry(entry.value)), settings, faults };
}

export function withoutHttpSecrets(content: Content): Content {
  const { http } = content.settings;
  if (!isObject(http)) return content;
  const { tokens = {}, secretKeys: _keys, oidc: _oidc, ...rest } = http;
  // Each stand-in is random, so that it could never let anyone in.
  const standIns = isObject(tokens) ? mapValues(tokens, () => randomUUID()) : tokens;
  return { ...content, settings: { ...content.settings, http: { ...rest, tokens: standIns } } };
}

export function requireMovedFileVersion(document: JsonObject, path: string): void {
  if (document.version === MOVED_FILE_VERSION) return;
  const advice = `Upgrade codemode, or put "version": ${MOVED_FILE_VERSION} back if an edit removed it.`;
  throw configError(`${path} is of a version that this codemode does not know. ${advice}`);
}

export function entriesIn(section: unknown, dialect = COMMON_DIALECT): Entry[] {
  return Object.entries(isObject(section) ? section : {}).map(([name, value]) => ({ name, value, dialect }));
}

function sectionEntries(root: JsonObject, place: Place, faults: string[]): Entry[] {
  return SERVER_SECTIONS.flatMap(([keys, dialect]) => {
    const section = valueAt(root, keys) ?? {};
    const isOpenCode = dialect === HOSTS.opencode;
    if (!isObject(section)) {
      if (!isOpenCode)
        faults.push(`"${keys.join(".")}" must be an object that maps each server's name to its entry.`);
      return [];
    }
    // Other hosts keep options under "mcp".
    return entriesIn(section, place.host ?? dialect).filter(
      ({ value }) => !isOpenCode || looksLikeEntry(value),
    );
  });
}

/** A plugin's `.mcp.json` has no key around its servers. */
export function hasBareEntries(root: JsonObject): boolean {
  return Object.values(root).some(looksLikeEntry) && Object.values(root).every(isObject);
}

/** Whether the file has a key for servers or settings. A named file's other keys are then taken to be a host's. */
export function hasSections(root: JsonObject): boolean {
  return Object.keys(root).some((key) => key !== "$schema" && NOT_SETTINGS.has(key));
}

function settingsOf(root: JsonObject, place: Place, isBareMap: boolean): JsonObject {
  const { codemode = {} } = root;
  if (!isObject(codemode)) throw settingsError(place, '"codemode" must be an object of settings.');
  const keyed = looksLikeEntry(codemode) ? {} : codemode;
  if (isBareMap) return keyed;
  const top = Object.entries(root).filter(([key]) => !NOT_SETTINGS.has(key));
  if (place.isOwn && !(place.origin === "named" && hasSections(root))) {
    const doubled = top.find(([key]) => key in keyed);
    if (doubled)
      throw settingsError(place, `"${doubled[0]}" stands both at the top and under "codemode". Keep one.`);
    return { ...Object.fromEntries(top), ...keyed };
  }
  const [stray] = top.find(([key, value]) => isStraySetting(key, value)) ?? [];
  if (stray)
    throw settingsError(place, `"${stray}" is not read there. Settings stand under the key "codemode".`);
  return keyed;
}

/** Ignoring one of these keys would silently drop a policy or an API. */
function isStraySetting(key: string, value: Json): boolean {
  if (key === "policy") return isObject(value) && ("deny" in value || "ask" in value || "allow" in value);
  if (key === "apis" && isObject(value))
    return Object.values(value).some((api) => isObject(api) && ("openapi" in api || "graphql" in api));
  return /^code[-_ ]?mode$/i.test(key) || (key === "readOnly" && value === true);
}

export function looksLikeEntry(value: Json): boolean {
  if (!isObject(value)) return false;
  const starts = [value.url, value.httpUrl, value.serverUrl, value.command];
  return starts.some((each) => typeof each === "string") || Array.isArray(value.command);
}

function settingsError(place: Place, message: string): CodemodeError {
  return new CodemodeError("config", `${place.path}: ${message}`, { inSettings: true });
}

/**
 * What a place holds, or nothing where it has no file for us. An error's `details.inSettings` says that
 * going on without the file could drop a policy.
 */
export async function readPlace(place: Place): Promise<Content | undefined> {
  const file = readTextFile(place.path, { inSettings: place.isOwn === true });
  if (!file) return undefined;
  const { text } = file;
  if (basename(place.path) === "package.json" && !/"codemode"\s*:\s*\{/.test(text)) return undefined;
  if (/\.([cm]?js|ts)$/.test(place.path)) {
    const message = `${place.path} is code, which codemode never runs. Write the settings as JSON or YAML.`;
    throw new CodemodeError("config", message, { inSettings: true });
  }
  const document = await parseDocument(place.path, text).catch((cause: unknown) => {
    const restricts = place.holds !== "servers" && /"codemode"[^]*"(policy|policies|readOnly)"/.test(text);
    const message =
      cause instanceof CodemodeError ? cause.message : `Cannot read ${place.path}: ${messageOf(cause)}.`;
    throw new CodemodeError("config", message, { inSettings: place.isOwn === true || restricts }, { cause });
  });
  const content = contentOf(document, place, text);
  // The host's switches for disabling servers do not apply to servers that `init` has moved.
  const dialect = place.isMoved ? undefined : content.entries[0]?.dialect;
  const overlay = await dialect?.overlay?.(document, place.workspace);
  for (const entry of content.entries) {
    const { whyOff, ...keys } = overlay?.(entry.name) ?? {};
    if (isObject(entry.value)) Object.assign(entry, { value: { ...entry.value, ...keys }, whyOff });
  }
  return content;
}

/** Whether an entry starts `codemode serve`. One that hides it in a script is stopped by `NESTED_GATEWAY_VARIABLE`. */
export function isOwnEntry(entry: Json | undefined): boolean {
  if (!isObject(entry)) return false;
  const line = isObject(entry.command)
    ? [entry.command.path, entry.command.args]
    : [entry.command, entry.args];
  const parts = line.flat().filter((part) => typeof part === "string");
  const words = parts.flatMap((part) => part.split(/[\s"']+/)).filter(Boolean);
  const programs = [parts, words].flatMap((list) => list.filter((_, index) => list[index + 1] === "serve"));
  const ownFiles = [distFile("cli/main.js"), join(packageRoot, "launcher/codemode.js")];
  return programs.some((word) => OWN_PROGRAM.test(word) || ownFiles.includes(realPathOf(word) ?? ""));
}
