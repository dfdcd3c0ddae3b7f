// One write, set against what the run has read: which record it changes, and what it does to that record's fields.
import { isObject, isText, type Json, listOf, someLeaf, stringifyJson } from "../../platform/json.ts";
import { type Field, fieldFor } from "./fields.ts";
import { ALL, type History } from "./history.ts";
import type { Kinds } from "./kinds.ts";
import { type Entry, nameOf, type Reads } from "./reads.ts";
import { fieldsOf } from "./results.ts";
import { idText, isContainer, type Target, targetOf } from "./target.ts";
import { type Argument, parametersOf, type Usage } from "./usage.ts";
import { ANNOTATIONS, CONTAINERS, IDS, NAMES, wordsOf } from "./words.ts";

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

/** Longer texts are values. Shorter ones may name a field, as in `set(field="status", value=…)`. */
const NAME_CHARS = 40;

export function writeOf(usage: Usage, kinds: Kinds, reads: Reads): Write {
  const target = targetOf(usage, kinds);
  // What is made in a repository or a project does not change that one.
  const isInside = target && target.rest.length > 0 && CONTAINERS.has(target.nouns.at(-1) ?? "");
  if (!target || (isInside && !isSetting(usage, target))) return { usage, identifying: [] };
  const { entry, scope = [] } = reads.find(usage, target) ?? {};
  const identifying = usage.given.filter((each) => each === target.id || scope.includes(each.name));
  const others = usage.given.filter((each) => !identifying.includes(each));
  const sets = others.map((argument) => ({ argument, field: entry && fieldFor(argument, entry) }));
  const key = entry && keyOf(entry, target);
  return { usage, target, entry, key, identifying, ...(isSetting(usage, target) && { sets }) };
}

/** Notes what the write does. Of a value that `isKnown` refuses, it notes only that the field may change. */
export function note(write: Write, history: History, at: number, isKnown: (value: Json) => boolean): void {
  const { usage, target, key, sets = [] } = write;
  if (!target) {
    const isAdding = usage.verb === "create" || usage.verb === "add";
    return history.doubt(ALL, isAdding && !namesSeveral(usage) ? usage.nouns.slice(-1) : [ALL], at);
  }
  const subject = key ?? idSubject(target.value);
  history.doubt(subject, wordsTouched(write, target), at);
  for (const { argument, field } of sets) {
    if (key && field && isKnown(argument.value)) history.set(key, field.name, argument.value, at);
  }
}

/** The subjects under which a write to this record may have been noted. */
export function subjectsOf({
  key,
  entry,
  target,
}: Required<Pick<Write, "key" | "entry" | "target">>): string[] {
  const fields = fieldsOf(entry.record);
  const ids = [...IDS, ...NAMES].flatMap((name) => idText(fields.get(name)) ?? []);
  return [key, ALL, ...[target.value, ...ids].map(idSubject)];
}

/** The fields that a write which replaces its record could have set, and leaves out. */
export function omittedBy({ usage, target, entry }: Write): string[] {
  if (!usage.replaces || !entry || target?.rest.length) return [];
  const { all } = parametersOf(usage.tool);
  const isGiven = (name: string): boolean =>
    usage.given.some(({ words }) => words.join("") === wordsOf(name).join(""));
  const isOpen = usage.given.some(({ path }) => path.length > 1);
  return Object.keys(entry.record).filter(
    (name) =>
      (isOpen || all.has(wordsOf(name).join("")) || all.has(name)) && !isGiven(name) && !IDS.includes(name),
  );
}

/** `set_invoice_status(invoice_id, status)` sets a field, where `update_comment(issue_id, body)` does not. */
function isSetting({ verb, given }: Usage, { rest, id }: Target): boolean {
  const isField = (noun: string): boolean =>
    given.some((each) => each !== id && each.words.at(-1) === noun && !IDS.includes(noun));
  return verb === "set" && (rest.length === 0 || isField(rest.at(-1)!));
}

/** The words of the fields that the write may change. */
function wordsTouched(write: Write, { rest }: Target): string[] {
  const { sets, entry } = write;
  if (!sets) return rest.length > 0 && rest.every((noun) => ANNOTATIONS.has(noun)) ? rest : [ALL];
  const touched = sets.flatMap(({ argument: { words, value }, field }) => {
    if (field) return [...words, ...wordsOf(field.name)];
    if (entry?.text || isObject(value) || listOf(value).some(isObject)) return [ALL];
    return [...words, ...(isText(value) && value.length <= NAME_CHARS ? wordsOf(value) : [])];
  });
  return [...touched, ...omittedBy(write).flatMap(wordsOf)];
}

function namesSeveral({ given }: Usage): boolean {
  return given.some(
    ({ words, value }) => words.join() === "id" && Array.isArray(value) && someLeaf(value, Boolean),
  );
}

/** Two paths may lead to one file, and two spellings to one name. */
function idSubject(id: string): string {
  return `id ${id.split(/[/\\]/).at(-1)!.toLowerCase()}`;
}

function keyOf(entry: Entry, target: Target): string {
  const { usage, own } = entry.read;
  const place = usage.given.filter(
    (each) => each !== own?.id && (each.isRequired || isContainer(each, usage)),
  );
  const name = own && !fieldsOf(entry.record).has("id") ? own.value : nameOf(entry, target);
  return stringifyJson([usage.tool.server, place.map(({ value }) => idText(value)), name]);
}
