import { dirname } from "node:path";
import { parse as parseJsonLeniently } from "jsonc-parser";
import type { Config } from "../../core/config.ts";
import { attempt } from "../../platform/errors.ts";
import { isObject, type Json, type JsonObject, objectOf } from "../../platform/json.ts";
import { looksLikeEntry, readPlace, SERVER_KEYS } from "../content.ts";
import { objectAt, readTextFile } from "../document.ts";
import type { Findings } from "../findings.ts";
import type { LoadOptions } from "../load.ts";
import { formatOf, parseDocument, withoutPasteMarks } from "../parse.ts";
import { type Place, placeAt, placesFor } from "../places.ts";
import { distrust, needsTrustIfBroken } from "../trust.ts";
import type { Scope } from "../variables.ts";

/** Each try parses the whole file, so their number is bounded. */
const MAX_REPAIRS = 500;
/** Under these keys, a key such as `readOnly` is not the gateway's own setting. */
const FOREIGN_KEYS = new Set([...SERVER_KEYS.flat(), "apis", "globals", "tools", "env", "args"]);

/** A config file as it stands after a faulty edit. */
export interface Draft {
  path: string;
  /** Empty where the file is missing or cannot be read. */
  text: string;
  /** Whether all of it could be read. If not, `settings` is a best effort, and may lack anything. */
  isParsed: boolean;
  settings: JsonObject;
  isTrusted: boolean;
  /** The file as the last working config read it, where it had `http` settings then. */
  earlier?: { text: string; http: JsonObject };
  scope: Scope;
}

/** The files that hold settings. The one whose settings win comes first. */
export async function readDrafts(
  options: LoadOptions,
  lastGood: Config,
  findings: Findings,
): Promise<Draft[]> {
  const places = (await placesFor(options)).filter(({ holds }) => holds !== "servers");
  // Some files are no longer looked for once they have been deleted.
  const deleted = Object.keys(lastGood.teamFiles ?? {})
    .filter((path) => !places.some((place) => place.path === path))
    .map((path) => placeAt(path, "user", options.cwd));
  return Promise.all(
    [...places, ...deleted].map(async (place): Promise<Draft> => {
      const { path, workspace } = place;
      const content = contentAt(place);
      const text = content ?? "";
      const document = await parsed(path, text);
      return {
        path,
        text,
        isParsed: content !== undefined && document !== undefined,
        settings: settingsIn(document ?? (await salvaged(path, text)), place),
        isTrusted: await isTrusted(place, options.strictTrust === true),
        earlier: lastGood.teamFiles?.[path],
        scope: { syntax: "braces", folder: dirname(path), workspace, findings },
      };
    }),
  );
}

/** A file that nobody has trusted has no say in who gets in or approves, and would have none after the repair. */
export function hasSay({ isTrusted, earlier }: Draft): boolean {
  return isTrusted || earlier !== undefined;
}

/** The value of a setting. A missing brace can move it into the object before it. */
export function settingIn({ settings, isParsed }: Draft, keys: string[]): Json | undefined {
  const [key = ""] = keys.slice(-1);
  if (isParsed) return objectAt(settings, keys.slice(0, -1))[key];
  return holderOf(key, settings, FOREIGN_KEYS)?.[key];
}

/** A file that was found and is now deleted counts as empty. Gives nothing where the file itself is the fault. */
function contentAt({ path, origin }: Place): string | undefined {
  return attempt(() => readTextFile(path)?.text ?? (origin === "named" ? undefined : ""));
}

function settingsIn(document: JsonObject, place: Place): JsonObject {
  const keyed = objectOf(holderOf("codemode", document, new Set())?.codemode);
  return { ...(place.isOwn && document), ...(!looksLikeEntry(keyed) && keyed) };
}

/** The outermost object that has `key`, and is no server's entry. */
function holderOf(key: string, root: JsonObject, skipped: Set<string>): JsonObject | undefined {
  const queue = [root];
  for (const holder of queue) {
    if (Object.hasOwn(holder, key) && !(holder[key] && looksLikeEntry(holder[key]))) return holder;
    for (const [name, value] of Object.entries(holder)) {
      const isForeign = skipped.has(name) || (skipped.size > 0 && looksLikeEntry(value));
      if (isObject(value) && !isForeign) queue.push(value);
    }
  }
  return undefined;
}

function parsed(path: string, text: string): Promise<JsonObject | undefined> {
  return parseDocument(path, text).catch(() => undefined);
}

/** What can be read of a file with a syntax error. Only JSON has a parser that goes on after one. */
async function salvaged(path: string, text: string): Promise<JsonObject> {
  const isJson = formatOf(path, text) === "json";
  const lines = text.split(/\r\n?|\n/);
  let tries = 0;
  for (const repair of isJson ? withoutOneQuote(lines) : withoutOneLine(lines)) {
    if (++tries > MAX_REPAIRS) break;
    const document = await parsed(path, repair.join("\n"));
    if (document) return document;
  }
  return isJson ? objectOf(parseJsonLeniently(withoutPasteMarks(text))) : {};
}

/** A stray quote hides the rest of its line, which may be the whole file. */
function* withoutOneQuote(lines: string[]): Generator<string[]> {
  for (const [index, line] of lines.entries()) {
    const quotes = [...line.matchAll(/(?<!\\)"/g)];
    if (quotes.length % 2 === 0) continue;
    for (const { index: at } of quotes) yield lines.with(index, line.slice(0, at) + line.slice(at + 1));
  }
}

/** A heading always stays, since the rules under it would count as someone else's. */
function* withoutOneLine(lines: string[]): Generator<string[]> {
  for (const [index, line] of lines.entries())
    if (!/^\s*(\[|#|$)|:\s*(#.*)?$/.test(line)) yield lines.toSpliced(index, 1);
}

async function isTrusted(place: Place, isStrict: boolean): Promise<boolean> {
  const content = await readPlace(place).catch(() => undefined);
  return !(content ? await distrust(content, isStrict) : await needsTrustIfBroken(place, isStrict));
}
