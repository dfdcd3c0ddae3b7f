import { isObject } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";
import type { Tool } from "../../core/source.ts";
import { IS_CJK, runsOf, STOP_WORDS, termOf, wordsOf } from "./words.ts";

/** Past this, a description is examples and small print. */
const INDEXED_CHARS = 2000;
/** BM25's k1: how soon more mentions of a word stop counting. */
const SATURATION = 2;

/** The texts of a tool, what a word in each is worth, and BM25's b: how far length dilutes it. */
const FIELDS: { textOf: (tool: Tool) => string; weight: number; dilution: number }[] = [
  { textOf: (tool) => tool.name, weight: 3, dilution: 0.5 },
  { textOf: (tool) => tool.server, weight: 1.5, dilution: 0 },
  { textOf: (tool) => `${tool.title ?? ""} ${firstSentence(tool.description)}`, weight: 1, dilution: 0.5 },
  { textOf: (tool) => tool.description, weight: 0.7, dilution: 0.75 },
  { textOf: parameterText, weight: 0.3, dilution: 0.75 },
];

/** A BM25F inverted index. Tools go by their position in the list. */
export class Postings {
  /** Every word as it was written, by its first letter. */
  readonly #vocabulary = new Map<string, Set<string>>();
  readonly #frequencies = new Map<string, Map<number, number>>();
  /** Catalogs repeat their words, so each is split and stemmed once. */
  readonly #termsByRun = new Map<string, string[]>();
  readonly toolCount: number;

  constructor(tools: readonly Tool[]) {
    this.toolCount = tools.length;
    for (const { textOf, weight, dilution } of FIELDS) {
      const texts = tools.map((tool) => this.termsOf(textOf(tool).slice(0, INDEXED_CHARS)));
      const meanLength = texts.reduce((sum, terms) => sum + terms.length, 0) / texts.length;
      texts.forEach((terms, position) => {
        const worth = weight / (1 - dilution + (dilution * terms.length) / meanLength);
        for (const term of terms) {
          const holders = entryOf(this.#frequencies, term, () => new Map<number, number>());
          holders.set(position, (holders.get(position) ?? 0) + worth);
        }
      });
    }
  }

  has(term: string): boolean {
    return this.#frequencies.has(term);
  }

  wordsFrom(initial: string): Set<string> {
    return this.#vocabulary.get(initial) ?? new Set();
  }

  /** BM25's inverse document frequency. */
  rarity(term: string): number {
    const holders = this.#frequencies.get(term)?.size ?? 0;
    return Math.log(1 + (this.toolCount - holders + 0.5) / (holders + 0.5));
  }

  /** Visits each tool that has all of `terms`, with how much it is about them, from 0 to 1. */
  forEachHolder(terms: string[], visit: (position: number, strength: number) => void): void {
    const [first, ...others] = terms.map((term) => this.#frequencies.get(term));
    first?.forEach((frequency, position) => {
      let least = frequency;
      for (const other of others) least = Math.min(least, other?.get(position) ?? 0);
      if (least > 0) visit(position, least / (least + SATURATION));
    });
  }

  /** The terms of a tool's text, whose words join the vocabulary. */
  termsOf(text: string): string[] {
    const terms: string[] = [];
    for (const run of runsOf(text)) {
      for (const term of this.#termsByRun.get(run) ?? this.#learn(run)) terms.push(term);
    }
    return terms;
  }

  #learn(run: string): string[] {
    const words = wordsOf(run).filter((word) => !STOP_WORDS.has(word));
    // "GitHub" is also written "github".
    if (words.length === 2 && /^\p{Lu}/u.test(run) && !IS_CJK.test(run)) words.push(run.toLowerCase());
    for (const word of words) this.#vocabulary.set(word.charAt(0), this.wordsFrom(word.charAt(0)).add(word));
    const terms = words.map(termOf);
    this.#termsByRun.set(run, terms);
    return terms;
  }
}

function firstSentence(text: string): string {
  return text.trimStart().split(/\.\s|[\n。]/, 1)[0] ?? "";
}

/** The names, choices and descriptions of the top-level parameters. */
function parameterText({ inputSchema: { properties } }: Tool): string {
  if (!isObject(properties)) return "";
  const parts = Object.values(properties)
    .filter(isObject)
    .flatMap((schema) => [schema.enum, schema.description].flat());
  return [...Object.keys(properties), ...parts.filter((part) => typeof part === "string")].join(" ");
}
