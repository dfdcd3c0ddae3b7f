import { distance } from "../../validation/near.ts";
import type { Postings } from "./postings.ts";
import { type Synonym, synonymsOf } from "./synonyms.ts";
import { IS_CJK, runsOf, STOP_WORDS, termOf, wordsOf } from "./words.ts";

/** A query past these is a pasted document. */
const QUERY_CHARS = 1000;
const QUERY_WORDS = 48;
/** A shorter word is one typo away from too many others. */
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
    if (!STOP_WORDS.has(word)) add([termOf(word)], readingsOfWord(word, postings));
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
  const isCompound = postings.has(joined) && joined !== termOf(first) && !STOP_WORDS.has(first);
  const synonyms = synonymsOf(termOf(first), termOf(second));
  return isCompound ? [{ terms: [joined], weight: GUESS_WEIGHT }, ...synonyms] : synonyms;
}

/** What a word that no tool uses may stand for: a typo, the start of a word, or two words run together. */
function guesses(word: string, postings: Postings): string[][] {
  const isCharacter = IS_CJK.test(word) && word.length === 1;
  if (!isCharacter && (word.length < ONE_TYPO_FROM_CHARS || /\d/.test(word))) return [];
  const typos = word.length < TWO_TYPOS_FROM_CHARS ? 1 : 2;
  const found: string[][] = [];
  for (const known of postings.wordsFrom(word.charAt(0))) {
    if (known.startsWith(word) || (!isCharacter && isNear(word, known, typos))) {
      found.push([termOf(known)]);
    } else if (known.length > 2 && word.length - known.length > 2 && word.startsWith(known)) {
      found.push([termOf(known), termOf(word.slice(known.length))]);
    }
  }
  return found;
}

/** Whether at most `typos` letters were added, left out, changed or swapped after the first. */
function isNear(a: string, b: string, typos: number): boolean {
  return Math.abs(a.length - b.length) <= typos && distance(a.slice(1), b.slice(1)) <= typos;
}
