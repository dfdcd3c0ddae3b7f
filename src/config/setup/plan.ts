import { isDeepStrictEqual } from "node:util";
import { CodemodeError } from "../../core/errors.ts";
import { isObject, type JsonObject, stringifyJson } from "../../core/json.ts";
import { type Document, objectAt, readDocument, valueAt } from "../document.ts";
import { HOSTS } from "../hosts/table.ts";
import { hostPlaces, isUserLevel, type Place, storeOf } from "../places.ts";
import { readPlace } from "../read.ts";
import { isOwnEntry } from "../servers/own-entry.ts";
import { gatewayEntry } from "./gateway-entry.ts";
import type { SetupHost } from "./hosts.ts";
import { indentOf, textAt, withoutProperty, withProperty } from "./json-edit.ts";
import { hostVariablesIn, obstacleTo } from "./obstacles.ts";
import { readStore, STORE_KEY } from "./store.ts";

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
  store: { path: string; text: string };
}

/** Reads, and writes nothing. */
export async function planMoves(host: SetupHost, cwd: string): Promise<Move[]> {
  const moves = await Promise.all(hostPlaces(HOSTS[host], cwd).map((place) => planMove(host, place)));
  if (moves.some((move) => move.entry)) return moves;
  // With nothing to move, the host still gains a Python sandbox.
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
  const emptied = leaving.reduce((edited, name) => withoutProperty(edited, [...keys, name]), text);
  return withProperty(emptied, [...keys, ENTRY_NAME], JSON.stringify(entry, undefined, indentOf(text)));
}

async function planMove(host: SetupHost, place: Place): Promise<Move> {
  const document = await readDocument(place.path);
  const keys = [...(place.within ?? []), HOSTS[host].serversKey];
  const listed = serversIn(document, keys, place);
  const store = await readStore(storeOf(place).path);
  const move: Move = {
    place,
    document,
    keys,
    moving: [],
    staying: [],
    store: { path: store.path, text: store.text },
  };

  const entries = (await readPlace({ ...place, holds: "servers" }))?.content.entries ?? [];
  for (const entry of entries.filter(({ name }) => Object.hasOwn(listed, name))) {
    const { name } = entry;
    const stored = valueAt(store.servers, [name]);
    const isTaken = stored !== undefined && stringifyJson(stored) !== stringifyJson(listed[name]);
    const reason = isTaken ? `${store.path} has another server of that name` : await obstacleTo(entry, place);
    if (reason) {
      move.staying.push({ name, reason });
    } else {
      move.moving.push(name);
      move.store.text = withProperty(
        move.store.text,
        [STORE_KEY, name],
        textAt(document?.text ?? "", [...keys, name]) ?? "{}",
      );
    }
  }

  const earlierName = Object.keys(listed).find((name) => isOwnEntry(listed[name]));
  if (move.moving.length === 0 && (earlierName === undefined || !store.exists)) return move;
  if (move.staying.some(({ name }) => name === ENTRY_NAME)) {
    throw new CodemodeError(
      "config",
      `${place.path} has another server named "${ENTRY_NAME}". Rename it, and run init again.`,
    );
  }
  const variables = [
    ...Object.values(store.servers),
    ...move.moving.map((name) => listed[name] ?? null),
  ].flatMap(hostVariablesIn);
  const earlier = earlierName === undefined ? undefined : objectAt(listed, [earlierName]);
  const entry = gatewayEntry({ host, place, variables: host === "claude-desktop" ? [] : variables, earlier });
  return { ...move, entry, earlierName };
}

function serversIn(document: Document | undefined, keys: string[], place: Place): JsonObject {
  const listed = valueAt(document?.content, keys) ?? {};
  if (isObject(listed)) return listed;
  throw new CodemodeError(
    "config",
    `${place.path}: "${keys.at(-1)}" must be an object. Fix it, and run init again.`,
  );
}
