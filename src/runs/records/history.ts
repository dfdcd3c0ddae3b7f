// What writes have done to records since they were read. Where we cannot tell what a write does to a field, that field
// is in doubt until it is read or set again. A time is a place among the calls to one server.
import { isObject, isText, type Json, listOf } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";
import { fieldsOf } from "./results.ts";
import { idsAmong, idText } from "./target.ts";
import { ANNOTATIONS, ID_WORDS, wordsOf } from "./words.ts";
import { type KnownWrite, omittedBy, type Write } from "./write.ts";

export type Value = { value: Json; at: number };

/** Any record, or any field. */
const ALL = "*";
/** Longer texts are values. Shorter ones may name a field, as in `set(field="status", value=…)`. */
const NAME_CHARS = 40;
/** An argument with such a name changes a field that it does not name. */
const RELATIVE = /^(delta|increment|decrement|adjustment|change|diff|patch|by)$/;

export class History {
  /** By a record's key and a field's name. */
  readonly #values = new Map<string, Map<string, Value>>();
  /** By subject and word, when a field of that name may last have changed. A subject is a key, an id or `ALL`. */
  readonly #doubts = new Map<string, Map<string, number>>();

  /** Notes what a write does. Where `isSure` is false for a value, it notes only that the field may change. */
  note(write: Write, at: number, isSure: (value: Json) => boolean): void {
    const { target, key, sets = [] } = write;
    if (!target) return this.#noteWithoutTarget(write, at);
    const subjects = key ? [key] : [target.nouns.at(-1), ALL].map((kind) => subjectOf(kind, target.value));
    for (const subject of subjects) this.#doubt(subject, wordsTouchedBy(write), at);
    // A record that gets a new name may take the place of another.
    const renaming = sets.find(({ field }) => field?.name === target.id.name);
    const newId = idText(renaming?.argument.value);
    if (newId) for (const kind of [undefined, ALL]) this.#doubt(subjectOf(kind, newId), [ALL], at);
    // `void_invoices(customer_id)` names a customer, and may change any invoice.
    const isAboutOthers = !write.sets && !isAdding(write) && target.rest.length > 0;
    if (isAboutOthers) this.#doubt(subjectOf(target.rest.at(-1), ALL), [ALL], at);
    for (const { argument, field } of sets) {
      if (!key || !field || !isSure(argument.value)) continue;
      entryOf(this.#values, key, () => new Map()).set(field.name, { value: argument.value, at });
    }
  }

  /** For a write that may have changed anything. */
  doubtAll(at: number): void {
    this.#doubt(ALL, [ALL], at);
  }

  /** What a write has put into the field since the record was read. */
  lastSet({ key, entry }: KnownWrite, field: string): Value | undefined {
    const last = this.#values.get(key)?.get(field);
    return last && last.at > entry.read.at ? last : undefined;
  }

  /** Whether a write since the read was, or may have been, to this very record. */
  hasTouched(write: KnownWrite): boolean {
    const times = subjectsOf(write).flatMap((subject) => [...(this.#doubts.get(subject)?.values() ?? [])]);
    return times.some((at) => at > write.entry.read.at);
  }

  isInDoubt(write: KnownWrite, words: string[], since: number): boolean {
    return [ALL, subjectOf(write.entry.nouns.at(-1), ALL), ...subjectsOf(write)].some((subject) => {
      const isLater = (word: string): boolean => (this.#doubts.get(subject)?.get(word) ?? -1) > since;
      return isLater(ALL) || words.every(isLater);
    });
  }

  #noteWithoutTarget(write: Write, at: number): void {
    if (!isAdding(write)) return this.doubtAll(at);
    const { usage } = write;
    const ids = idsAmong(usage).map(({ value }) => value);
    this.#doubt(ALL, usage.nouns.slice(-1), at);
    // It may add to the records that it names, or make one anew.
    const kind = usage.verb === "create" ? usage.nouns.at(-1) : undefined;
    const words = ANNOTATIONS.has(usage.nouns.at(-1) ?? "") ? [] : [ALL];
    for (const id of ids.flat().flatMap((each) => idText(each) ?? []))
      for (const each of [kind, ALL]) this.#doubt(subjectOf(each, id), words, at);
  }

  #doubt(subject: string, words: string[], at: number): void {
    const doubts = entryOf(this.#doubts, subject, () => new Map<string, number>());
    for (const word of words) doubts.set(word, Math.max(at, doubts.get(word) ?? at));
  }
}

function isAdding({ usage }: Write): boolean {
  return usage.verb === "create" || usage.verb === "add";
}

/** The words of the fields that the write may change. */
function wordsTouchedBy(write: Write): string[] {
  const { sets, entry, target: { rest = [] } = {} } = write;
  if (!sets) return rest.length > 0 && rest.every((noun) => ANNOTATIONS.has(noun)) ? rest : [ALL];
  const touched = sets.flatMap(({ argument: { name, words, value }, field }) => {
    if (field) return [...words, ...field.words];
    if (entry?.text || RELATIVE.test(name) || isObject(value) || listOf(value).some(isObject)) return [ALL];
    return [...words, ...(isText(value) && value.length <= NAME_CHARS ? wordsOf(value) : [])];
  });
  return [...touched, ...omittedBy(write).flatMap(wordsOf)];
}

function subjectsOf({ key, entry, target }: KnownWrite): string[] {
  const fields = fieldsOf(entry.record);
  const ids = new Set([target.value, ...ID_WORDS.flatMap((name) => idText(fields.get(name)) ?? [])]);
  // A write that names no kind may be to a record of any, and the other way round.
  const kinds = [entry.nouns.at(-1) ?? ALL, undefined];
  return [key, ...[...ids].flatMap((id) => kinds.map((kind) => subjectOf(kind, id)))];
}

/** Two paths may lead to one file, and two spellings to one name. */
function subjectOf(kind: string | undefined, id: string): string {
  return `${kind ?? ""} ${id.split(/[/\\]/).at(-1)!.toLowerCase()}`;
}
