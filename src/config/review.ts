import { isObject, type Json, stringifyJson } from "../platform/json.ts";
import { masker } from "../platform/text.ts";
import type { Content, Entry } from "./content.ts";
import { namedArguments, secretsIn } from "./secrets.ts";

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
