// The edits of json-edit.ts, for a table in a TOML file. Every other line stays as it is.
import { isDeepStrictEqual } from "node:util";
import { parse, stringify } from "smol-toml";
import { configError } from "../../core/errors.ts";
import { type Json, objectOf, parseJson, stringifyJson } from "../../platform/json.ts";
import { attempt } from "../../platform/errors.ts";
import { objectAt, valueAt } from "../document.ts";

/** As JSON text. */
export function textAt(text: string, keys: string[]): string | undefined {
  const value = valueAt(dataOf(text), keys);
  return value === undefined ? undefined : stringifyJson(value, 2);
}

/** The value is a table, or else a boolean for a table that is there. */
export function withProperty(text: string, keys: string[], json: string): string {
  const value = parseJson(json);
  const eol = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  if (typeof value === "boolean") return withFlag(text, keys, value, eol);
  const rest = withoutProperty(text, keys).trimEnd();
  const table = stringify(keys.reduceRight((inner, key) => ({ [key]: inner }), value)).trim();
  return checked([`${rest}${rest && eol + eol}${table.replaceAll("\n", eol)}${eol}`], keys, value);
}

export function withoutProperty(text: string, keys: string[]): string {
  let kept = "";
  for (const { source, path } of statementsOf(text)) {
    const isComment = source.trimStart().startsWith("#");
    // One blank line stays, so that what stood before and after the table is still set apart.
    const isGap = source.trim() === "" && /\S[ \t]*(\r\n?|\n)$/.test(kept);
    if (isComment || isGap || !startsWith(path, keys)) kept += source;
  }
  return checked([kept], keys, undefined);
}

/** Changes the flag where it stands, or else adds it below the table's header or inside its braces. */
function withFlag(text: string, keys: string[], isOn: boolean, eol: string): string {
  const [table, key] = [keys.slice(0, -1), keys.at(-1)!];
  const edits = statementsOf(text).flatMap(({ source, path, offset }) => {
    if (!startsWith(path, table)) return [];
    const ways = [
      source.replace(new RegExp(`(\\b${key}["']?\\s*=\\s*)(true|false)`), `$1${isOn}`),
      `${source}${/[\r\n]$/.test(source) ? "" : eol}${key} = ${isOn}${eol}`,
      source.replace("{", `{ ${key} = ${isOn},`),
    ];
    return ways.map((way) => text.slice(0, offset) + way + text.slice(offset + source.length));
  });
  return checked(edits, table, { ...objectAt(dataOf(text), table), [key]: isOn });
}

/** A header, a key with its value, a comment or a blank line. The last two have the path of their table. */
interface Statement {
  source: string;
  offset: number;
  path: string[];
}

function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let table: string[] = [];
  let source = "";
  let offset = 0;
  for (const line of text.split(/(?<=\n|\r(?!\n))/)) {
    // A statement may span lines, and is whole once it parses.
    const path = pathOf((source += line));
    if (!path) continue;
    const isHeader = source.trimStart().startsWith("[");
    if (isHeader) table = path;
    statements.push({ source, offset, path: isHeader ? path : [...table, ...path] });
    offset += source.length;
    source = "";
  }
  return source ? [...statements, { source, offset, path: [] }] : statements;
}

function startsWith(path: string[], keys: string[]): boolean {
  return keys.every((key, at) => path[at] === key);
}

/** The keys that lead to all that a statement sets. */
function pathOf(statement: string): string[] | undefined {
  const data = attempt(() => dataOf(statement));
  return data === undefined ? undefined : onlyPathIn(data);
}

function onlyPathIn(value: Json): string[] {
  const [only, other] = Object.entries(objectOf(value));
  return only && !other ? [only[0], ...onlyPathIn(only[1])] : [];
}

function dataOf(text: string): Json {
  return parseJson(stringifyJson(parse(text.replaceAll(/\r\n?/g, "\n"))));
}

/** The first of the edited texts that parses and has the wanted value at `keys`. */
function checked(edits: string[], keys: string[], wanted: Json | undefined): string {
  const right = edits.find((text) => pathOf(text) && isDeepStrictEqual(valueAt(dataOf(text), keys), wanted));
  if (right !== undefined) return right;
  throw configError(
    `codemode cannot edit "${keys.join(".")}" in this TOML file. Give each server a [table] of its own.`,
  );
}
