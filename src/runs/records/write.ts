// One write, set against what the run has read: which record it is about, and which of its fields it sets.
import { stringifyJson } from "../../platform/json.ts";
import { type Field, fieldFor } from "./fields.ts";
import type { Kinds } from "./kinds.ts";
import { parametersOf } from "./meaning.ts";
import { type Entry, nameOf, type Reads } from "./reads.ts";
import { fieldsOf } from "./results.ts";
import { idText, type Target, targetOf } from "./target.ts";
import { type Argument, gives, isContainer, type Usage } from "./usage.ts";
import { CONTAINERS, IDS, plain, wordsOf } from "./words.ts";

export interface Write {
  usage: Usage;
  target?: Target;
  entry?: Entry;
  /** Equal for two writes to one record. */
  key?: string;
  /** The arguments that say which record it is. */
  identifying: Argument[];
  /** The other arguments, if they take the place of the record's fields. */
  sets?: { argument: Argument; field: Field | undefined }[];
}

/** A write whose record the run has read. */
export type KnownWrite = Write & Required<Pick<Write, "target" | "entry" | "key">>;

const VALUES = /^(new)?(value|amount|quantity|qty|level)$/;

export function isKnown(write: Write): write is KnownWrite {
  return write.entry !== undefined;
}

export function writeOf(usage: Usage, kinds: Kinds, reads: Reads): Write {
  const target = targetOf(usage, kinds);
  const isSetting = target && setsFields(usage, target);
  // A write to something in a repository or a project is not about that repository.
  const isInside = target && target.rest.length > 0 && CONTAINERS.has(target.nouns.at(-1) ?? "");
  // The id in `bulk_update(owner_id)` is a filter.
  const isBulk =
    wordsOf(usage.tool.name).some((word) => /^(all|bulk|many)$/.test(word)) && target?.id.words.length !== 1;
  if (!target || (isInside && !isSetting) || isBulk) return { usage, identifying: [] };

  const { entry, scope = [] } = reads.find(usage, target) ?? {};
  // Nothing shows that the name in `apply_migration(name)` is that of a record.
  if (!entry && usage.verb === "other" && !IDS.includes(target.id.words.at(-1) ?? ""))
    return { usage, identifying: [] };
  const identifying = usage.given.filter((each) => each === target.id || scope.includes(each.name));
  const others = namedAfterTool(usage, target).filter(
    ({ path }) => !identifying.some((each) => each.path === path),
  );
  const sets = others.map((argument) => ({ argument, field: entry && fieldFor(argument, entry) }));
  const key = entry && keyOf(entry, target);
  return { usage, target, entry, key, identifying, ...(isSetting && { sets }) };
}

/** The fields that a write which replaces its record could have set, and leaves out. */
export function omittedBy({ usage, target, entry }: Write): string[] {
  if (!usage.replaces || !entry || target?.rest.length) return [];
  const takesAny = usage.given.some(({ path }) => path.length > 1);
  return Object.keys(entry.record)
    .filter((key) => takesAny || parametersOf(usage.tool).all.has(plain(key)))
    .filter((key) => !gives(usage, plain(key)) && !IDS.includes(key));
}

/** `set_invoice_status(invoice_id, status)` sets a field, where `update_comment(issue_id, body)` does not. */
function setsFields(usage: Usage, target: Target): boolean {
  const { rest } = target;
  const isNamed = ({ words }: Argument): boolean => words.at(-1) === rest[0] || words.join() === rest.join();
  return usage.verb === "set" && (rest.length === 0 || namedAfterTool(usage, target).some(isNamed));
}

/** The arguments, of which the `value` in `set_price(id, value)` is named "price". */
function namedAfterTool({ given, tool }: Usage, { id, rest }: Target): Argument[] {
  const isSetter = wordsOf(tool.name)[0] === "set" && rest.length > 0 && given.length === 2;
  const isValue = (each: Argument): boolean => isSetter && each !== id && VALUES.test(each.name);
  return given.map((each) => (isValue(each) ? { ...each, name: rest.join(""), words: rest } : each));
}

function keyOf(entry: Entry, target: Target): string {
  const { usage, own } = entry.read;
  const place = usage.given.filter(
    (each) => each !== own?.id && (each.isRequired || isContainer(each, usage)),
  );
  const name =
    own && !fieldsOf(entry.record).has("id") ? `${own.nouns.at(-1)} ${own.value}` : nameOf(entry, target);
  return stringifyJson([usage.tool.server, place.map(({ value }) => idText(value)), name]);
}
