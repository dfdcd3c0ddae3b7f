import { basename } from "node:path";
import { CodemodeError } from "../core/errors.ts";
import { messageOf } from "../platform/errors.ts";
import { isObject, type JsonObject } from "../platform/json.ts";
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
  const content = contentOf(document, place);
  content.entries = await withOverlay(content.entries, document, place);
  return { place, text, content };
}

async function withOverlay(entries: Entry[], document: JsonObject, place: Place): Promise<Entry[]> {
  // The host's switches for disabling servers do not apply to servers that `init` has moved.
  const overlay = place.isMoved ? undefined : await entries[0]?.dialect.overlay?.(document, place.workspace);
  if (!overlay) return entries;
  return entries.map((entry) => {
    const { whyOff, ...keys } = overlay(entry.name);
    return isObject(entry.value)
      ? { ...entry, value: { ...entry.value, ...keys }, whyOff: whyOff as string | undefined }
      : entry;
  });
}
