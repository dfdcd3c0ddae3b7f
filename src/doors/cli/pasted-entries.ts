// The entries that the arguments of `codemode add` stand for.
import { isAbsolute } from "node:path";
import { parseDocument } from "../../config/parse.ts";
import { absolutePath } from "../../config/variables.ts";
import { statsOf } from "../../platform/disk.ts";
import { usageError } from "../../core/errors.ts";
import { type Json, type JsonObject, mapValues, objectOf } from "../../platform/json.ts";
import { SERVER_KEYS } from "../../config/content.ts";
import { API_KEYS } from "../../config/setup/entries.ts";
import { objectAt } from "../../config/document.ts";

export interface EntryFlags {
  fromJson?: string;
  openapi?: string;
  graphql?: string;
  baseUrl?: string;
  schema?: string;
  env?: string[];
  header?: string[];
}

const FORMS =
  "add NAME -- COMMAND ARGS, add NAME URL, add NAME --openapi SPEC, add NAME --graphql URL, or add --from-json TEXT";

export async function entriesOf(
  name: string | undefined,
  words: string[],
  flags: EntryFlags,
): Promise<[string, JsonObject][]> {
  const { fromJson, openapi, graphql, baseUrl, schema } = flags;
  const forms = [fromJson, openapi, graphql, words[0]].filter((form) => form !== undefined);
  if (forms.length !== 1 || (name === undefined && fromJson === undefined))
    throw usageError(`Use one of these forms: ${FORMS}.`);
  const extras = {
    ...pairs("env", flags.env, "=", "NAME=value"),
    ...pairs("headers", flags.header, ":", "Name: value"),
  };
  if (fromJson !== undefined)
    return (await pasted(fromJson, name)).map(([key, entry]) => [key, withExtras(entry, extras)]);
  const [first = "", ...args] = words;
  let entry: JsonObject = { command: located(first), ...(args.length > 0 && { args: args.map(located) }) };
  if (openapi) entry = { openapi: wherever(openapi), ...(baseUrl && { baseUrl }) };
  else if (graphql) entry = { graphql, ...(schema && { schema: wherever(schema) }) };
  else if (/^https?:\/\//i.test(first) && args.length === 0) entry = { url: first };
  if ("command" in entry ? flags.header : flags.env)
    throw usageError("--env is for a command, and --header for a URL.");
  return [[name!, { ...entry, ...extras }]];
}

/** READMEs show a whole config, a map of servers with or without its braces, or one bare entry. */
async function pasted(text: string, name: string | undefined): Promise<[string, JsonObject][]> {
  const isMembers = /^\s*(```\w*\s*)?"/.test(text);
  const root = await parseDocument(
    "the snippet.json",
    isMembers ? `{${text.replaceAll(/^```\w*/gm, "")}\n}` : text,
  );
  if (isEntry(root)) {
    if (name === undefined)
      throw usageError("The snippet does not name its server. Use: add NAME --from-json TEXT");
    return [[name, root]];
  }
  // Codex and OpenCode write entries in forms of their own.
  const sections = [...SERVER_KEYS, ...API_KEYS, []].filter((keys) => !/^mcp(_servers)?$/.test(keys.join()));
  const entries = sections
    .flatMap((keys) => Object.entries(objectAt(root, keys)))
    .filter((pair): pair is [string, JsonObject] => isEntry(pair[1]));
  if (entries.length === 0) throw usageError('The snippet has no entry with a "command" or a "url".');
  if (name !== undefined && entries.length > 1)
    throw usageError("The snippet has several servers, so leave the name out.");
  return entries.map(([key, entry]) => [name ?? key, entry]);
}

/** The value decides, since a server may itself be named "graphql" or "openapi". Zed nests its command. */
function isEntry(value: Json): boolean {
  const entry = objectOf(value);
  const targets = ["command", "url", "serverUrl", "httpUrl", "openapi", "graphql"].map((key) => entry[key]);
  return [...targets, objectOf(entry.command).path].flat().some((target) => typeof target === "string");
}

/** A flag adds to the snippet's variables or headers, and replaces only the one of its own name. */
function withExtras(entry: JsonObject, extras: JsonObject): JsonObject {
  return {
    ...entry,
    ...mapValues(extras, (given, key) => ({ ...objectOf(entry[key]), ...objectOf(given) })),
  };
}

function pairs(key: string, given: string[] | undefined, separator: string, form: string): JsonObject {
  const entries = given?.map((pair) => {
    const at = pair.indexOf(separator);
    if (at < 1) throw usageError(`Write each --${key.replace(/s$/, "")} as "${form}".`);
    return [pair.slice(0, at).trim(), separator === ":" ? pair.slice(at + 1).trim() : pair.slice(at + 1)];
  });
  return entries ? { [key]: Object.fromEntries(entries) } : {};
}

function wherever(place: string): string {
  return /^https?:/i.test(place) ? place : absolutePath(place, process.cwd());
}

/** The server starts in the config's folder, so a path that was typed from here must be made whole. */
function located(word: string): string {
  const [, flag = "", value = ""] = /^(--[\w-]+=)?(.*)$/s.exec(word)!;
  const stats = statsOf(value);
  // A plain word, or one with only a dot, may be a package or a subcommand that a folder here is named after.
  const isThere = stats && (stats.isFile() ? /[\\/.]/ : /[\\/]/).test(value) && !isAbsolute(value);
  return isThere || /^\.\.?([\\/]|$)/.test(value) ? flag + absolutePath(value, process.cwd()) : word;
}
