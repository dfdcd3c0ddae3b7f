// Which records a call's arguments name, as far as names and schemas can tell. A doubt always counts against running a
// read early: a doubtful value names a record, and it does not tell one record from another.
import { posix } from "node:path";
import { termOf } from "../../../catalog/search/words.ts";
import { type PythonType, recordOf } from "../../../catalog/types.ts";
import type { Tool } from "../../../core/source.ts";
import { isObject, isText, type Json, type JsonObject, stringifyJson } from "../../../platform/json.ts";
import { remembered } from "../../../platform/maps.ts";
import { wordsOf } from "../../../validation/near.ts";
import type { Call } from "../../decide/call.ts";
import { wordSet } from "../../../platform/text.ts";

/** A value in a write's arguments. `resource` is set where it is the id of something that has tools of its own. */
export type Named = { id: string; resource?: string };

/** A longer text is content. */
const MAX_ID_CHARS = 1000;
const ANY: PythonType = { kind: "Any" };
const NUMBER = /^[+-]?\d+(\.\d*)?$/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

const termsIn = (name: string): string[] => wordsOf(name).map(termOf);
const termSet = (words: string): Set<string> => new Set(Array.from(wordSet(words), termOf));

const QUANTITIES =
  termSet(`price amount quantity qty count priority total cost balance stock score rating weight size
  width height length duration age percent percentage rate discount fee tax budget salary points estimate severity rank
  level limit offset cents seconds minutes hours days units version revision`);
/** These say that the argument is an id, and leave it to the word before them to say of what. */
const ID_WORDS = termSet("id ids uuid uid gid number num index key name slug sku");
/** These may hold a space and still be the name of one record. */
const NAME_WORDS = termSet("id key name title path file filename folder directory dir");
/** Two different queries, commands or ranges may be about the same record. */
const NO_IDS =
  termSet(`query q sql cypher statement command cmd script expression filter search pattern regex glob
  selector text content body message prompt method action operation op mode format type kind state status sort order
  field select range cell start end from to since until before after cursor token url uri`);
/** Whatever the server's tools are called, these may be a record of any kind. */
const RELATIONS =
  termSet(`to from into of by on with for parent child children source target destination other new old
  link relation related reference ref dependency depends block blocker duplicate subtask item record entry row object
  node entity resource value data`);
const VERBS = termSet("get read fetch show view find list load lookup describe retrieve query one by id");
const LISTING_VERBS = termSet("list search find query all bulk many");
const WRITE_VERBS = termSet("update edit set patch put save write delete remove");
const OWN_IDS = termSet("id uuid key sku slug number");
/** The arguments that only hold the others, as a GraphQL mutation's `input` does. */
const WRAPPERS = new Set(["input", "body", "data", "params", "request"]);

const inputOf = remembered(recordOf);
const resourcesOf = remembered((tools: Tool[]) => new Set(tools.flatMap(({ name }) => termsIn(name))));

/** The arguments that say which records a call is about, each with its ids. They are named as `namesOf` names them. */
export function keysOf({ tool, args, isOpen }: Call): Map<string, string[]> {
  const keys = new Map<string, string[]>();
  const noun = termsIn(tool.name).findLast((term) => !VERBS.has(term) && !WRITE_VERBS.has(term));
  const addFrom = (type: PythonType, record: JsonObject): void => {
    const fields = optionsOf(type).flatMap((each) => (each.kind === "record" ? each.fields : []));
    const required = fields.filter((field) => field.required).map(({ key }) => key);
    // Some schemas require nothing, although the call cannot do without its id.
    const needed =
      required.length > 0 ? required : Object.keys(record).filter((key) => isOwnId(key, tool, noun));
    for (const key of needed) {
      const [value, own] = [record[key] ?? null, fieldOf(type, key) ?? ANY];
      const items = [value].flat();
      if (isObject(value) && (WRAPPERS.has(key) || termOf(key) === noun)) addFrom(own, value);
      else if (isOpen?.(value) || isChoice(own) || items.length === 0) continue;
      else if (items.every((item) => isKey(key, item)))
        for (const name of namesOf(key, noun)) keys.set(name, items.map(idOf));
    }
  };
  addFrom(inputOf(tool.inputSchema), args);
  return keys;
}

/** The `id` of `get_ticket` is what another tool calls `ticket_id` or `ticketId`. */
function namesOf(key: string, noun: string | undefined): string[] {
  const terms = termsIn(key);
  const isBare = noun !== undefined && subjectOf(key) === undefined;
  return [terms, ...(isBare ? [[noun, ...terms]] : [])].map((each) => each.join(" ") || key);
}

/** Where it is optional, the id in a list or a search is a filter. */
function isOwnId(key: string, { name }: Tool, noun: string | undefined): boolean {
  const isId = OWN_IDS.has(termsIn(key).at(-1) ?? "") && [undefined, noun].includes(subjectOf(key));
  return isId && !termsIn(name).some((term) => LISTING_VERBS.has(term));
}

/** Every value, at any depth, that may be the id of a record. `tools` are those of the call's server. */
export function namedBy({ tool, args }: Call, tools: Tool[]): Named[] {
  const named: Named[] = [];
  const visit = (value: Json, type: PythonType, name: string): void => {
    if (Array.isArray(value)) return value.forEach((item) => visit(item, itemOf(type), name));
    if (isObject(value)) {
      for (const [key, item] of Object.entries(value)) {
        const field = fieldOf(type, key);
        // A dict may have ids for keys.
        if (!field && value !== args) visit(key, ANY, name);
        visit(item, field ?? ANY, subjectOf(key) ? key : `${name} ${key}`);
      }
    } else if (mayBeId(name, value) && !isChoice(type)) {
      const subject = subjectOf(name) ?? "";
      const resource = resourcesOf(tools).has(subject) && !RELATIONS.has(subject) ? subject : undefined;
      const listed = isText(value) && /[,;]/.test(value) ? value.split(/[,;]/) : [];
      for (const each of [value, ...listed]) named.push({ id: idOf(each), resource });
    }
  };
  visit(args, inputOf(tool.inputSchema), "");
  return named;
}

/** Whether the argument `key` of a read may be the id of such a resource. A tool named only `get` may read anything. */
export function mayBeAbout(resource: string, { name }: Tool, key: string): boolean {
  const terms = termsIn(`${name} ${key}`);
  return terms.includes(resource) || terms.every((term) => VERBS.has(term) || ID_WORDS.has(term));
}

/** The same for 2 and "2", for texts that differ in case or Unicode form, and for two ways to write one path. */
function idOf(value: Json): string {
  const text = textOf(value).normalize("NFKC").toUpperCase().toLowerCase().trim();
  if (/^[+#-]?\d+(\.0*)?$/.test(text)) return String(BigInt(text.replaceAll(/^#|\..*/g, "")));
  if (UUID.test(text)) return text.replaceAll("-", "");
  return posix.normalize(text.replaceAll("\\", "/")).replace(/(?<=.)\/$/, "");
}

function textOf(value: Json): string {
  return isText(value) ? value : stringifyJson(value);
}

function mayBeId(name: string, value: Json): boolean {
  if (value === null || typeof value === "boolean" || typeof value === "object") return false;
  const text = textOf(value);
  if (!isText(value) && !Number.isInteger(Number(text))) return false;
  return text.length <= MAX_ID_CHARS && !(NUMBER.test(text) && QUANTITIES.has(termsIn(name).at(-1) ?? ""));
}

function isKey(name: string, value: Json): boolean {
  const word = termsIn(name).at(-1) ?? "";
  if (!mayBeId(name, value) || NO_IDS.has(word) || word === "page") return false;
  const id = idOf(value);
  // A pattern, a list in one text, or a folder that holds everything.
  const mayBeMany = /[*?%,;]|^(\.|\/|~|all)$|^\.\.(\/|$)/.test(id);
  return !mayBeMany && (NAME_WORDS.has(word) || !/\s/.test(id));
}

/** "milestone" for `milestone_id`, and nothing for `id`. */
function subjectOf(name: string): string | undefined {
  return termsIn(name).findLast((term) => !ID_WORDS.has(term));
}

function optionsOf(type: PythonType): PythonType[] {
  return type.kind === "union" ? type.options : [type];
}

function isChoice(type: PythonType): boolean {
  return optionsOf(type).every((each) =>
    each.kind === "list" ? isChoice(each.item) : each.kind === "literal" || each.kind === "None",
  );
}

function itemOf(type: PythonType): PythonType {
  return optionsOf(type).find((each) => each.kind === "list")?.item ?? ANY;
}

function fieldOf(type: PythonType, key: string): PythonType | undefined {
  const record = optionsOf(type).find((each) => each.kind === "record");
  return record?.fields.find((field) => field.key === key)?.type;
}
