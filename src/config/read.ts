import { basename } from "node:path";
import { CodemodeError, messageOf } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { contentOf, type Entry } from "./content.ts";
import { parseDocument } from "./parse.ts";
import type { Place } from "./places.ts";
import { readTextFile } from "./text-file.ts";
import type { Reading } from "./trust.ts";

/**
 * What a place holds, or nothing where it has no file for us. An error's `details.inSettings` says that
 * going on without the file could drop a policy.
 */
export async function readPlace(place: Place): Promise<Reading | undefined> {
  const file = readTextFile(place.path);
  if (!file) return undefined;
  const { text } = file;
  if (basename(place.path) === "package.json" && !/"codemode"\s*:\s*\{/.test(text)) return undefined;
  if (/\.([cm]?js|ts)$/.test(place.path)) {
    const message = `${place.path} is code, which codemode never runs. Write the settings as JSON or YAML.`;
    throw new CodemodeError("config", message, { inSettings: true });
  }
  const document = await parseDocument(place.path, text).catch((error: unknown) => {
    const restricts = place.holds !== "servers" && /"codemode"[^]*"(policy|policies|readOnly)"/.test(text);
    const message =
      error instanceof CodemodeError ? error.message : `Cannot read ${place.path}: ${messageOf(error)}.`;
    throw new CodemodeError("config", message, { inSettings: place.isOwn === true || restricts });
  });
  const content = contentOf(document, place);
  return {
    place,
    text,
    content: { ...content, entries: await withOverlay(content.entries, document, place) },
  };
}

async function withOverlay(entries: Entry[], document: JsonObject, place: Place): Promise<Entry[]> {
  // What `init` moved is no longer the host's to switch off.
  const overlay = place.isStore ? undefined : await entries[0]?.dialect.overlay?.(document, place.workspace);
  if (!overlay) return entries;
  return entries.map((entry) =>
    isObject(entry.value) ? { ...entry, value: { ...entry.value, ...overlay(entry.name) } } : entry,
  );
}
