import { clip } from "../platform/text.ts";

/** Longer names are compared by their start, which keeps a comparison cheap. */
const MAX_CHARS = 80;
const NEAR = 0.55;
const MAX_NEAR = 3;
/** Candidates this far behind the best only distract. */
const SPREAD = 0.12;

/** The items whose names are most like `written`, best first. None where none is really near. */
export function nearest<Item extends string | { name: string }>(written: string, items: Item[]): Item[] {
  const nameOf = (item: Item): string => (typeof item === "string" ? item : item.name);
  const words = wordsOf(written);
  const near = Array.from(items, (item) => ({ item, score: likeness(words, wordsOf(nameOf(item))) }))
    .filter(({ score }) => score >= NEAR)
    .sort((a, b) => b.score - a.score);
  const best = near[0]?.score ?? 0;
  return near
    .filter(({ score }) => (best === 1 ? score === 1 : score >= best - SPREAD))
    .slice(0, MAX_NEAR)
    .map(({ item }) => item);
}

/** Whether `written` differs from `name` only in naming style or by a typo. */
export function isTypoOf(written: string, name: string): boolean {
  const [a, b] = [wordsOf(written).join(""), wordsOf(name).join("")];
  return distance(a, b) <= (b.length < 4 ? 0 : b.length < 9 ? 1 : 2);
}

/**
 * Whether two names are the same words, each at most misspelt, cut short or in the plural. Near is not enough for a
 * call that is offered ready to run: "min_amount" is near "max_amount", and "timeout" near "timeout_ms".
 */
export function isSameName(written: string, name: string): boolean {
  const [ours, theirs] = [wordsOf(written), wordsOf(name)];
  if (ours.join("") === theirs.join("")) return true;
  const isSlip = (a: string, b: string): boolean => {
    if (a === b) return true;
    if (a[0] !== b[0] || /\d/.test(a + b) || /^[gl]te?$/.test(a)) return false;
    return a.startsWith(b) || b.startsWith(a) || distance(a, b) <= (b.length < 4 ? 0 : 1);
  };
  return ours.length === theirs.length && ours.every((word, index) => isSlip(word, theirs[index]!));
}

/** In lower case, whatever the naming style. */
export function wordsOf(name: string): string[] {
  const spaced = clip(name, MAX_CHARS).replaceAll(/(?<=\p{Ll}|\d)(?=\p{Lu})/gu, " ");
  return spaced.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** From 0 to 1: by letters for a typo, by words for another order, verb or prefix. */
function likeness(written: string[], name: string[]): number {
  const byLetters = similarity(written.join(""), name.join(""));
  const shared = written.filter((word) => name.some((other) => isSameWord(word, other)));
  // Weighed by length, so that a shared "issues" counts for more than a shared "get".
  const weight = (words: string[]): number => words.join("").length;
  const byWords =
    shared.length === 0
      ? 0
      : 0.6 * (weight(shared) / weight(written)) + 0.35 * Math.min(1, weight(shared) / weight(name));
  return Math.max(byLetters, byWords);
}

function isSameWord(a: string, b: string): boolean {
  const isShortened = Math.min(a.length, b.length) >= 3 && (a.startsWith(b) || b.startsWith(a));
  return a === b || isShortened || (a[0] === b[0] && similarity(a, b) >= 0.8);
}

/** The share of letters that need no edit, or 0 where that is under two thirds. */
function similarity(a: string, b: string): number {
  const longest = Math.max(a.length, b.length);
  const maxEdits = longest / 3;
  // Most pairs can be ruled out without working out the distance.
  let absent = 0;
  for (const letter of a) if (!b.includes(letter)) absent++;
  if (longest === 0 || absent + Math.max(0, b.length - a.length) > maxEdits || a.length - b.length > maxEdits)
    return 0;
  const edits = distance(a, b);
  return edits > maxEdits ? 0 : 1 - edits / longest;
}

/** The edits between two texts, where swapping two neighbours is one. */
export function distance(a: string, b: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 1; row <= a.length; row++) {
    const current = [row];
    for (let column = 1; column <= b.length; column++) {
      const isSwap = row > 1 && a[row - 1] === b[column - 2] && a[row - 2] === b[column - 1];
      current[column] = Math.min(
        previous[column]! + 1,
        current[column - 1]! + 1,
        previous[column - 1]! + (a[row - 1] === b[column - 1] ? 0 : 1),
        isSwap ? older[column - 2]! + 1 : Infinity,
      );
    }
    [older, previous] = [previous, current];
  }
  return previous[b.length]!;
}
