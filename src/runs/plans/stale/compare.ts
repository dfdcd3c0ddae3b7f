// Compares what a read gave with what it gives now, field by field.
import type { Stale } from "../../../core/plan.ts";
import {
  isObject,
  isText,
  type Json,
  masked,
  ownValue,
  pathText,
  stringifyJson,
  withShortestNumbers,
} from "../../../platform/json.ts";
import { clip } from "../../../platform/text.ts";
import { plain } from "../../records/words.ts";

/** These bound what a question stores, and what a person has to read. */
export const SHOWN_CHANGES = 20;
const VALUE_CHARS = 300;
const FIELD_CHARS = 100;
/** How much of two long values is shown before the first character in which they differ. */
const LEAD_CHARS = 60;

type Path = (string | number)[];
type Mask = (text: string) => string;

export interface Difference {
  path: Path;
  was: Json | undefined;
  now: Json | undefined;
  /** Where the field belongs to another record that is nested in the result, the key which holds that record. */
  nestedIn?: string;
}

/** The order of keys does not count, and nor does the way in which a number is written. */
export function differences(was: Json, now: Json): Difference[] {
  if (isText(was) && isText(now)) return inLines(was.split("\n"), now.split("\n"));
  return [...within(withShortestNumbers(was), withShortestNumbers(now), [], {})];
}

function* within(
  was: Json | undefined,
  now: Json | undefined,
  path: Path,
  outer: { isInRecord?: boolean; nestedIn?: string },
): Generator<Difference> {
  if (isObject(was) && isObject(now)) {
    const isRecord = was.id !== undefined && was.id === now.id;
    const nestedIn = isRecord && outer.isInRecord ? keysOf(path).at(-1) : outer.nestedIn;
    const inner = { isInRecord: isRecord || outer.isInRecord, nestedIn };
    for (const key of new Set([...Object.keys(was), ...Object.keys(now)])) {
      const [before, after] = [ownValue(was, key), ownValue(now, key)];
      if (before !== after) yield* within(before, after, [...path, key], inner);
    }
  } else if (Array.isArray(was) && Array.isArray(now) && was.length === now.length) {
    for (const [at, item] of was.entries()) yield* within(item, now[at], [...path, at], outer);
  } else if (was !== now) {
    yield { path, was, now, nestedIn: outer.nestedIn };
  }
}

/** Where lines were added or removed, all from the first changed line to the last is one difference. */
function inLines(was: string[], now: string[]): Difference[] {
  if (was.length === now.length)
    return was.flatMap((line, at) =>
      line === now[at] ? [] : { path: [`line ${at + 1}`], was: line, now: now[at] },
    );
  const shorter = Math.min(was.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && was[head] === now[head]) head++;
  while (head + tail < shorter && was.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const middleOf = (lines: string[]): string | undefined =>
    head + tail < lines.length ? lines.slice(head, lines.length - tail).join("\n") : undefined;
  return [{ path: [`from line ${head + 1}`], was: middleOf(was), now: middleOf(now) }];
}

function keysOf(path: Path): string[] {
  return path.filter((step) => typeof step === "string");
}

/** The field as `volatile` names it, which is without the places in lists. */
export function nameOf({ path }: Difference): string {
  return keysOf(path).join(".") || "result";
}

/** Whether `name` is the field or holds it, at any depth. */
export function isNamedBy(name: string, difference: Difference): boolean {
  return `.${nameOf(difference)}.`.includes(`.${name}.`);
}

/** Whether a write's arguments give the field, or what holds it, at any depth. */
export function isGivenIn(args: Json, difference: Difference): boolean {
  if (Array.isArray(args)) return args.some((item) => isGivenIn(item, difference));
  const names = keysOf(difference.path).map(plain);
  return (
    isObject(args) &&
    Object.entries(args).some(([key, value]) => names.includes(plain(key)) || isGivenIn(value, difference))
  );
}

/** The differences as a question stores them. */
export function changesOf(found: Difference[], mask: Mask): Pick<Stale, "changes" | "moreChanges"> {
  const changes = found.slice(0, SHOWN_CHANGES).map(({ path, was, now }) => {
    const field = clip(mask(pathText(path) || "result"), FIELD_CHARS);
    // Secrets are masked before long texts are cut, which could leave half of one.
    const [before, after] = shortened(masked(was, mask), masked(now, mask));
    return {
      field,
      ...(before !== undefined && { was: before }),
      ...(after !== undefined && { now: after }),
    };
  });
  return { changes, ...(found.length > changes.length && { moreChanges: found.length - changes.length }) };
}

/** Long values are cut down to the part in which they begin to differ. */
function shortened(...values: (Json | undefined)[]): (Json | undefined)[] {
  const [was = "", now = ""] = values.map((value) => (isText(value) ? value : stringifyJson(value)));
  if (Math.max(was.length, now.length) <= VALUE_CHARS) return values;
  let same = 0;
  while (same < was.length && was[same] === now[same]) same++;
  const start = Math.max(same - LEAD_CHARS, 0);
  return [was, now].map((text, at) => {
    if (start > 0) return clip(`…${text.slice(start).replace(/^[\uDC00-\uDFFF]/, "")}`, VALUE_CHARS);
    return text.length > VALUE_CHARS ? clip(text, VALUE_CHARS) : values[at];
  });
}
