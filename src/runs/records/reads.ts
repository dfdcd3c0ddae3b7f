// The records that a run has read from one server. A write finds its record here only if the kind, the id and the
// place where it is kept all agree, and no other record that was read has these too.
import { isDeepStrictEqual } from "node:util";
import type { CallRecord } from "../../core/calls.ts";
import type { ToolResult } from "../../core/source.ts";
import { type JsonObject, stringifyJson } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";
import type { Kinds } from "./kinds.ts";
import { labelOf } from "./label.ts";
import { fieldsOf, type Item, ownIdOf } from "./results.ts";
import { scopeOf } from "./scope.ts";
import { idText, type Target } from "./target.ts";
import type { Usage } from "./usage.ts";
import { ID_WORDS, PAGING, plain } from "./words.ts";

export interface Read {
  row: CallRecord;
  args: JsonObject;
  result: ToolResult;
  usage: Usage;
  /** The record that its arguments name, if it reads a single one. */
  own: Target | undefined;
  /** Its place among the server's calls, and how many of those before it were writes. */
  at: number;
  writeCount: number;
}

export interface Entry extends Item {
  read: Read;
}

/** By id and scope, the latest read of a record. Null stands where several records have these. */
type Lookup = { size: number; entries: Map<string, Entry | null> };
/** The records of one kind that one tool gave. There are few shelves, so a write can ask each. */
type Shelf = { entries: Entry[]; isMixed: boolean; lookups: Map<string, Lookup> };

/** Other fields that may hold what an argument names. An issue's `index` is its `number`, and never its `id`. */
const STAND_INS: Record<string, string[]> = { index: ["number"], username: ["login"], filepath: ["path"] };
/** Two records that differ in one of these are not one record at two times. */
const LASTING = ["id", "uuid", "number", "object", "typename", "kind", "createdat"];
/** Records of many kinds have these. */
const COMMON_FIELDS =
  /^(status|state|active|enabled|archived|name|title|description|note|comment|tag|label|owner|type)$/;

export class Reads {
  readonly #shelves = new Map<string, Shelf>();
  readonly #kinds: Kinds;

  constructor(kinds: Kinds) {
    this.#kinds = kinds;
  }

  add(read: Read, items: Item[]): void {
    const { tool, given } = read.usage;
    const isMixed = new Set(items.map(({ nouns }) => nouns.join())).size > 1;
    const call = stringifyJson([tool.name, given.map(({ name }) => name).toSorted(), isMixed]);
    for (const item of items) {
      const make = (): Shelf => ({ entries: [], isMixed, lookups: new Map() });
      entryOf(this.#shelves, call + item.nouns.join(), make).entries.push({ ...item, read });
    }
  }

  /** The write's record, and the names of the arguments beside its id that say where it is kept. */
  find(write: Usage, target: Target): { entry: Entry; scope: string[] } | undefined {
    const found = [...this.#shelves.values()].flatMap((shelf) => this.#findOn(shelf, write, target) ?? []);
    const latest = found.toSorted((a, b) => (a.entry?.read.at ?? 0) - (b.entry?.read.at ?? 0)).at(-1);
    if (!latest?.entry) return undefined;
    const { entry, scope } = latest;
    const kinds = new Set(found.flatMap((each) => each.entry?.nouns.at(-1) ?? []));
    return kinds.size <= 1 && found.every((other) => other.entry && areOne(other.entry, entry))
      ? { entry, scope }
      : undefined;
  }

  #findOn(shelf: Shelf, write: Usage, target: Target): { entry: Entry | null; scope: string[] } | undefined {
    const { read, nouns, record } = shelf.entries[0]!;
    if (target.nouns.length === 0 && shelf.isMixed) return undefined;
    const areBothPlain = target.nouns.length === 0 && read.usage.nouns.length === 0;
    const written = { tool: write.tool, nouns: target.nouns };
    const fits = target.nouns.length === 0 && hasParticularField(record, target);
    if (!areBothPlain && !this.#kinds.areSame({ tool: read.usage.tool, nouns }, written, fits))
      return undefined;

    const scope = scopeOf(write, target, read.usage, (name) => fieldsOf(record).has(name));
    const values = scope.map((name) => valueIn(write, name));
    const purpose = stringifyJson([target.id.words, scope, values.map(Boolean)]);
    const lookup = entryOf(shelf.lookups, purpose, (): Lookup => ({ size: 0, entries: new Map() }));
    for (const entry of shelf.entries.slice(lookup.size)) {
      // A search across projects may say in each record which project it is in.
      const fields = fieldsOf(entry.record);
      const place = scope.map(
        (name, at) => valueIn(entry.read.usage, name) ?? (values[at] && idText(fields.get(name))),
      );
      for (const id of idsOf(entry, target)) {
        const key = stringifyJson([id, place]);
        const earlier = lookup.entries.get(key);
        lookup.entries.set(key, earlier === undefined || (earlier && areOne(earlier, entry)) ? entry : null);
      }
    }
    lookup.size = shelf.entries.length;
    const entry = lookup.entries.get(stringifyJson([target.value, values]));
    return entry === undefined ? undefined : { entry, scope };
  }
}

/** As a record with a price is to `set_price(id)`, and one with a `sku` to `reserve(sku)`. */
function hasParticularField(record: JsonObject, { id, rest }: Target): boolean {
  const names = [rest.join(""), ...(id.name === "sku" ? [id.name] : [])];
  return names.some((name) => fieldsOf(record).has(name) && !COMMON_FIELDS.test(name));
}

function valueIn({ given }: Usage, name: string): string | undefined {
  const value = given.find((each) => each.name === name)?.value ?? undefined;
  return value === undefined ? undefined : (idText(value) ?? stringifyJson(value));
}

/** The values that an argument such as the target's would have to hold to name this record. */
function idsOf({ record, read: { own } }: Entry, { id, nouns }: Target): string[] {
  const fields = fieldsOf(record);
  const word = id.words.at(-1) ?? "";
  const names = [plain(id.path.at(-1) as string), ...(STAND_INS[word] ?? [])];
  if (ID_WORDS.includes(word)) names.push(word, `${nouns.at(-1)}${word}`);
  // A route may name its parameter after the kind, as in /repos/{owner}/{repo}.
  else if (word === nouns.at(-1)) names.push("slug", "name");
  const held = names.map((name) => idText(fields.get(name))).find(Boolean);
  if (!own || own.id.words.at(-1) !== word) {
    // An argument such as `invoice` may hold the id too, unless the record has a number that it could mean as well.
    const mayBeId = id.name === nouns.at(-1) && !/^\d+$/.test(idText(fields.get("number")) ?? "");
    return [...new Set([held, mayBeId ? idText(fields.get("id")) : undefined])].filter(
      (each) => each !== undefined,
    );
  }
  if (held === undefined || held === own.value) return [own.value];
  // The server has answered `id=3` with a record whose `id` is another. It may know the record by both.
  if (![...fields.values()].some((value) => idText(value) === own.value)) return [held];
  return /^\d+$/.test(held) && /^\d+$/.test(own.value) ? [own.value] : [own.value, held];
}

function areOne(a: Entry, b: Entry): boolean {
  if (a.read === b.read) return isDeepStrictEqual(a.record, b.record);
  const [first, second] = [fieldsOf(a.record), fieldsOf(b.record)];
  const differs = (name: string): boolean =>
    first.has(name) && second.has(name) && idText(first.get(name)) !== idText(second.get(name));
  if (LASTING.some(differs)) return false;
  // Two lists may be of different things, in a way that their arguments do not show us.
  const listOf = ({ read: { usage } }: Entry): string =>
    stringifyJson([usage.tool.name, usage.given.filter(({ name }) => !PAGING.test(name))]);
  const areTwoLists =
    a.isListed && b.isListed && a.read.writeCount === b.read.writeCount && listOf(a) !== listOf(b);
  const [one, other] = [labelOf(first), labelOf(second)];
  return !areTwoLists || !one || !other || one === other;
}

/** Tells an entry from the others that its read gave. */
export function nameOf(item: Item, { id }: Target): string {
  return `${item.nouns.at(-1) ?? ""} ${ownIdOf(item) ?? idText(fieldsOf(item.record).get(id.name))}`;
}
