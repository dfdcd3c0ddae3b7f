import { isDeepStrictEqual } from "node:util";
import { CodemodeError, configError } from "../../core/errors.ts";
import { isObject, type Json, type JsonObject, stringifyJson } from "../../platform/json.ts";
import { type Document, objectAt, readDocument, stringsAt, valueAt } from "../document.ts";
import { type HostName, HOSTS } from "../hosts/table.ts";
import { hostPlaces, isUserLevel, movedPlaceOf, type Place } from "../places.ts";
import {
  type Entry,
  isOwnEntry,
  MOVED_FILE_VERSION,
  readPlace,
  requireMovedFileVersion,
} from "../content.ts";
import { editorFor } from "./editor.ts";
import { gatewayEntry } from "./gateway-entry.ts";
import { indentOf, withProperty } from "./json-edit.ts";
import { shellWord } from "../../platform/shell.ts";
import { Findings } from "../findings.ts";
import { isTracked } from "../../state/git.ts";
import { uncarriedRule } from "../hosts/restrictions.ts";
import { serverOf } from "../servers/server.ts";
import { referencesIn } from "../variables.ts";

export const MOVED_KEY = "mcpServers";

export const ENTRY_NAME = "codemode";

/** What happens to one list of servers in a host's file. */
export interface Move {
  place: Place;
  document: Document | undefined;
  /** Where the list stands in the file. */
  keys: string[];
  moving: string[];
  staying: { name: string; reason: string }[];
  /** The entry that the list is to have. None where it is left alone. */
  entry?: JsonObject;
  /** The name of an entry that starts codemode already. */
  earlierName?: string;
  /** Its `text` is what the file will hold after the move. */
  target: MovedFile;
  /** The host's variables that the moved servers need. */
  variables: string[];
}

/** Works out what `init` would change. It writes nothing. */
export async function planMoves(host: HostName, cwd: string): Promise<Move[]> {
  const places = hostPlaces(HOSTS[host], cwd);
  // A project's entry takes the place of the user-level one, and loads those servers too.
  const ofUser = await planMove(host, places.at(-1)!, []);
  const moves = [
    ...(await Promise.all(places.slice(0, -1).map((place) => planMove(host, place, ofUser.variables)))),
    ofUser,
  ];
  if (moves.some((move) => move.entry)) return moves;
  // With no server to move, the entry is still added, so that the host gets a Python sandbox.
  return moves.map((move) =>
    isUserLevel(move.place)
      ? { ...move, entry: gatewayEntry({ host, place: move.place, variables: [] }) }
      : move,
  );
}

export function changesFile({ document, keys, moving, entry }: Move): boolean {
  if (!entry) return false;
  return moving.length > 0 || !isDeepStrictEqual(entry, objectAt(document?.content, [...keys, ENTRY_NAME]));
}

/** The host's file after the move. */
export function withMove(text: string, move: Move): string {
  if (!changesFile(move)) return text;
  const { keys, moving, entry, earlierName = ENTRY_NAME } = move;
  const leaving = earlierName === ENTRY_NAME ? moving : [...moving, earlierName];
  const editor = editorFor(move.place.path);
  const emptied = leaving.reduce((edited, name) => editor.withoutProperty(edited, [...keys, name]), text);
  return editor.withProperty(
    emptied,
    [...keys, ENTRY_NAME],
    JSON.stringify(entry, undefined, indentOf(text)),
  );
}

async function planMove(host: HostName, place: Place, inherited: string[]): Promise<Move> {
  const document = await readDocument(place.path);
  const keys = [...(place.within ?? []), HOSTS[host].serversKey];
  const listed = valueAt(document?.content, keys) ?? {};
  if (!isObject(listed))
    throw configError(`${place.path}: "${keys.at(-1)}" must be an object. Fix it, and run init again.`);
  const target = await readMovedFile(movedPlaceOf(place).path);
  const move: Move = { place, document, keys, moving: [], staying: [], target, variables: [] };

  const entries = (await readPlace({ ...place, holds: "servers" }))?.entries ?? [];
  for (const entry of entries.filter(({ name }) => Object.hasOwn(listed, name))) {
    const { name } = entry;
    const stored = valueAt(target.servers, [name]);
    const isTaken = stored !== undefined && stringifyJson(stored) !== stringifyJson(listed[name]);
    const reason = isTaken
      ? `${target.path} has another server of that name`
      : await obstacleTo(entry, place);
    if (reason) {
      move.staying.push({ name, reason });
    } else {
      move.moving.push(name);
      const text = editorFor(place.path).textAt(document?.text ?? "", [...keys, name]) ?? "{}";
      target.text = withProperty(target.text, [MOVED_KEY, name], text);
    }
  }

  move.variables = [
    ...Object.values(target.servers),
    ...move.moving.map((name) => listed[name] ?? null),
  ].flatMap(hostVariablesIn);
  const earlierName = Object.keys(listed).find((name) => isOwnEntry(listed[name]));
  if (move.moving.length === 0 && (earlierName === undefined || !target.exists)) return move;
  if (move.staying.some(({ name }) => name === ENTRY_NAME)) {
    throw configError(
      `${place.path} has another server named "${ENTRY_NAME}". Rename it, and run init again.`,
    );
  }
  const earlier = earlierName === undefined ? undefined : objectAt(listed, [earlierName]);
  const entry = gatewayEntry({ host, place, variables: [...move.variables, ...inherited], earlier });
  return { ...move, entry, earlierName };
}

/** What the user is shown first. It names servers and never quotes them, since entries hold secrets. */
export function moveSummary(moves: Move[]): string {
  return moves
    .filter((move) => move.entry || move.staying.length > 0)
    .flatMap((move) => [
      move.place.within ? `${move.place.path} (for ${move.place.folder})` : move.place.path,
      ...move.moving.map((name) => `  - ${name}: moves to ${move.target.path}`),
      ...move.staying.map(({ name, reason }) => `  = ${name}: stays, because ${reason}`),
      ...(move.entry
        ? [`  ${changesFile(move) ? "+" : "="} ${ENTRY_NAME}: ${commandLineOf(move.entry)}`]
        : []),
    ])
    .join("\n");
}

function commandLineOf(entry: JsonObject): string {
  const words = [entry.command, entry.args].flat().filter((word) => typeof word === "string");
  return words.map((word) => shellWord(word)).join(" ");
}

/** Why an entry would not work behind the gateway as it works in its host, or nothing where it would. */
async function obstacleTo(entry: Entry, place: Place): Promise<string | undefined> {
  if (place.origin === "project" && (await isTracked(place.path))) {
    return "git tracks this file, and others could not start an entry made for this machine";
  }
  try {
    const { folder, workspace } = place;
    if (!serverOf(entry, { folder, workspace, findings: new Findings() })) return "it is switched off";
  } catch (error) {
    if (error instanceof CodemodeError) return error.message;
    throw error;
  }
  if (valueAt(entry.value, ["dev"]) !== undefined) return "it uses VS Code's development mode";
  const references = referencesIn(entry.value);
  if (isUserLevel(place) && references.some((name) => name.startsWith("workspace"))) {
    return "it depends on the workspace that the host has open";
  }
  // The entry's own variables are no obstacle: `mcp-remote --header Authorization:${AUTH}` expands one to the same value.
  const own = objectAt(entry.value, ["env"]);
  if (place.host === HOSTS["claude-desktop"] && references.some((name) => !Object.hasOwn(own, name))) {
    return "Claude Desktop passes its ${...} on as text, and codemode would expand it";
  }
  return place.host && uncarriedRule(place.host, entry.name, place.workspace);
}

/** The variables that an entry takes from the host's environment. */
function hostVariablesIn(entry: Json): string[] {
  const expanded = JSON.stringify(entry).matchAll(/\{env:(\w+)(?::-|\})|\$\{?([A-Z_][A-Z\d_]*)\b/g);
  // Codex names variables where other hosts expand them.
  const named = [
    valueAt(entry, ["bearer_token_env_var"]),
    ...stringsAt(entry, ["env_vars"]),
    ...Object.values(objectAt(entry, ["env_http_headers"])),
  ];
  const all = [...Array.from(expanded, ([, prefixed, bare]) => prefixed ?? bare), ...named];
  return all.filter((name) => typeof name === "string");
}

const EMPTY_TEXT = `${JSON.stringify({ version: MOVED_FILE_VERSION, [MOVED_KEY]: {} }, undefined, 2)}\n`;

/** The config file to which `init` moves a host's servers. Each entry stays in its host's dialect. */
export interface MovedFile {
  path: string;
  exists: boolean;
  text: string;
  servers: JsonObject;
}

export async function readMovedFile(path: string): Promise<MovedFile> {
  const document = await readDocument(path);
  if (!document) return { path, exists: false, text: EMPTY_TEXT, servers: {} };
  requireMovedFileVersion(document.content, path);
  return { path, exists: true, text: document.text, servers: objectAt(document.content, [MOVED_KEY]) };
}
