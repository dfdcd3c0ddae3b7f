import type { Postings } from "./postings.ts";
import { type Synonym, synonymsOf } from "./synonyms.ts";
import { isCjk, isStopWord, runsOf, termOf, wordsOf } from "./words.ts";

/** A query past these is a pasted document. */
const QUERY_CHARS = 1000;
const QUERY_WORDS = 48;
/** Shorter words are a slip away from too many others. */
const ONE_TYPO_FROM_CHARS = 4;
const TWO_TYPOS_FROM_CHARS = 9;
const GUESS_WEIGHT = 0.7;

/** One thing that a query asks for, and the ways in which a tool may say it. */
export interface Concept {
  /** The query's own word, or the two of a phrase. */
  terms: string[];
  readings: Synonym[];
}

export function conceptsOf(query: string, postings: Postings): Concept[] {
  const words = runsOf(query.slice(0, QUERY_CHARS)).flatMap(wordsOf);
  const concepts = new Map<string, Concept>();
  const add = (terms: string[], readings: Synonym[]): void => {
    if (readings.length > 0) concepts.set(terms.join("+"), { terms, readings });
  };
  for (const [at, word] of words.entries()) {
    if (concepts.size >= QUERY_WORDS) break;
    if (!isStopWord(word)) add([termOf(word)], readingsOfWord(word, postings));
    const next = words[at + 1];
    if (next) add([termOf(word), termOf(next)], readingsOfPair(word, next, postings));
  }
  return [...concepts.values()];
}

function readingsOfWord(word: string, postings: Postings): Synonym[] {
  const term = termOf(word);
  const synonyms = synonymsOf(term);
  if (postings.has(term) || synonyms.length > 0) return [{ terms: [term], weight: 1 }, ...synonyms];
  return guesses(word, postings).map((terms) => ({ terms, weight: GUESS_WEIGHT }));
}

/** "pull request" may be written "PR", and "screen shot" as one word. */
function readingsOfPair(first: string, second: string, postings: Postings): Synonym[] {
  const joined = termOf(first + second);
  const isCompound = postings.has(joined) && joined !== termOf(first) && !isStopWord(first);
  const synonyms = synonymsOf(termOf(first), termOf(second));
  return isCompound ? [{ terms: [joined], weight: GUESS_WEIGHT }, ...synonyms] : synonyms;
}

/** What a word that no tool uses may stand for: a typo, the start of a word, or two words run together. */
function guesses(word: string, { vocabulary }: Postings): string[][] {
  const isPart = isCjk(word) && word.length === 1;
  if (!isPart && (word.length < ONE_TYPO_FROM_CHARS || /\d/.test(word))) return [];
  const typos = word.length < TWO_TYPOS_FROM_CHARS ? 1 : 2;
  const found = new Map<string, string[]>();
  vocabulary.forEach((term, known) => {
    if (isPart ? known.includes(word) : known.startsWith(word) || isNear(word, known, typos)) {
      found.set(term, [term]);
    } else if (known.length > 2 && word.startsWith(known)) {
      const rest = vocabulary.get(word.slice(known.length));
      if (rest && rest.length > 2) found.set(`${term}+${rest}`, [term, rest]);
    }
  });
  return [...found.values()];
}

/** Whether at most `typos` letters were added, left out, changed or swapped, the first being right. */
function isNear(a: string, b: string, typos: number): boolean {
  const within = (i: number, j: number, left: number): boolean => {
    while (i < a.length && a[i] === b[j]) [i, j] = [i + 1, j + 1];
    if (i >= a.length || j >= b.length) return Math.abs(a.length - i - (b.length - j)) <= left;
    if (left === 0) return false;
    return (
      within(i + 1, j, left - 1) ||
      within(i, j + 1, left - 1) ||
      within(i + 1, j + 1, left - 1) ||
      (a[i] === b[j + 1] && a[i + 1] === b[j] && within(i + 2, j + 2, left - 1))
    );
  };
  return a[0] === b[0] && Math.abs(a.length - b.length) <= typos && within(1, 1, typos);
}
