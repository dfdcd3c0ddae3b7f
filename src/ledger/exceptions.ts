// The calls that the user has approved for good, with `codemode approve --always`. Each is one text of the vault, so
// that two who approve at once lose nothing. One that cannot be understood allows nothing.
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Exception } from "../core/questions.ts";
import type { Vault } from "../core/store.ts";
import type { Target } from "../core/target.ts";
import { readRecord } from "../platform/atomic-file.ts";
import { sha256 } from "../platform/digest.ts";
import { listFolder } from "../platform/disk.ts";
import {
  exactJsonIn,
  isObject,
  type JsonObject,
  parseExactJson,
  stringifyJson,
  withShortestNumbers,
} from "../platform/json.ts";
import { userFolders } from "../platform/paths.ts";

const VERSION = 1;
const PREFIX = "exception ";
/** A removed exception keeps its key, so that its file is not taken in again. */
const REMOVED = "";

type Stored = Exception & { id: string };

export function exceptionId(exception: Exception): string {
  return sha256(textOf(exception)).slice(0, 8);
}

export function saveException(vault: Vault, exception: Exception): Promise<void> {
  return vault.write(PREFIX + exceptionId(exception), textOf(exception));
}

export async function exceptions(vault: Vault): Promise<Stored[]> {
  const texts = new Map(await vault.entries(PREFIX));
  await takeInFiles(vault, texts);
  return [...texts.keys()].sort().flatMap((key) => {
    const stored = exactJsonIn(texts.get(key)!);
    if (!isObject(stored)) return [];
    const { version, ...fields } = stored;
    const isWhole = version === VERSION && isObject(fields.arguments) && Array.isArray(fields.any);
    return isWhole ? [{ id: key.slice(PREFIX.length), ...(fields as unknown as Exception) }] : [];
  });
}

/** Gives the id of the exception that covers a call. */
export async function exceptionFor(
  vault: Vault,
  { tool, caller, arguments: args }: Omit<Exception, "any" | "target">,
  target: Target,
): Promise<string | undefined> {
  const fixed = (all: JsonObject, any: string[]): unknown => {
    const named = Object.fromEntries(Object.entries(all).filter(([name]) => !any.includes(name)));
    // Written and read again, so that a number has one form whether it came from the store or from a script.
    return parseExactJson(stringifyJson(withShortestNumbers(named)));
  };
  return (await exceptions(vault)).find(
    (each) =>
      each.tool === tool &&
      [target.id, target.entry].includes(each.target) &&
      each.caller === caller &&
      isDeepStrictEqual(fixed(each.arguments, each.any), fixed(args, each.any)),
  )?.id;
}

/** Gives false if there is no such exception. */
export async function removeException(vault: Vault, id: string): Promise<boolean> {
  const isKnown = (await exceptions(vault)).some((each) => each.id === id);
  if (isKnown) await vault.write(PREFIX + id, REMOVED);
  return isKnown;
}

/** The file that version 0.1.0 kept for an exception, if any. */
export function exceptionFile(id: string): string {
  return join(filesFolder(), `${id}.json`);
}

function filesFolder(): string {
  return join(userFolders().state, "exceptions");
}

function textOf(exception: Exception): string {
  return stringifyJson({ version: VERSION, ...exception });
}

/** Exceptions were once files. Those stay, since another project's store may have yet to take them in. */
async function takeInFiles(vault: Vault, texts: Map<string, string>): Promise<void> {
  const folder = filesFolder();
  for (const name of listFolder(folder).filter((each) => each.endsWith(".json"))) {
    const key = PREFIX + name.slice(0, -".json".length);
    const record = texts.has(key) ? undefined : readRecord(join(folder, name));
    if (!record) continue;
    const text = stringifyJson(record);
    await vault.write(key, text);
    texts.set(key, text);
  }
}
