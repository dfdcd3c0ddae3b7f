import type { Tool } from "../../core/source.ts";
import { Postings } from "./postings.ts";
import { type Concept, conceptsOf } from "./query.ts";

/** How much more a tool scores when the query covers every word of its name. */
const WHOLE_NAME_BONUS = 0.3;

export interface SearchOptions {
  limit: number;
  filter?: (tool: Tool) => boolean;
}

/** Ranks a fixed list of tools against queries in plain words. docs/discovery.md has the method. */
export class SearchIndex {
  readonly #tools: readonly Tool[];
  readonly #postings: Postings;
  readonly #nameTerms: string[][];
  /** Each tool's name in a form that all naming styles share, alone and after its server's. */
  readonly #spellings: string[][];

  constructor(tools: readonly Tool[]) {
    this.#tools = tools;
    this.#postings = new Postings(tools);
    this.#nameTerms = tools.map((tool) => this.#postings.termsOf(tool.name));
    this.#spellings = tools.map((tool) => [spelling(tool.name), spelling(tool.server + tool.name)]);
  }

  /** The best tools first, and none where no word of the query leads to a tool. */
  search(query: string, { limit, filter }: SearchOptions): Tool[] {
    const concepts = conceptsOf(query, this.#postings);
    const scores = this.#score(concepts);
    const asked = termWeights(concepts);
    const written = spelling(query);
    const hits: { tool: Tool; score: number }[] = [];
    this.#tools.forEach((tool, position) => {
      const isNamed = written !== "" && this.#spellings[position]?.includes(written);
      const score = isNamed ? Number.MAX_VALUE : (scores[position] ?? 0);
      if (score === 0 || (filter && !filter(tool))) return;
      const covered = coverage(this.#nameTerms[position] ?? [], asked);
      hits.push({ tool, score: isNamed ? score : score * (1 + WHOLE_NAME_BONUS * covered) });
    });
    hits.sort((a, b) => b.score - a.score);
    return hits.slice(0, Math.max(0, limit)).map((hit) => hit.tool);
  }

  /** A concept counts once for a tool, by its best reading, so that a pile of synonyms earns nothing. */
  #score(concepts: Concept[]): Float64Array {
    const postings = this.#postings;
    const rarity = (terms: string[]): number => Math.max(...terms.map((term) => postings.rarity(term)));
    const scores = new Float64Array(this.#tools.length);
    const best = new Float64Array(this.#tools.length);
    for (const concept of concepts) {
      best.fill(0);
      const ceiling = rarity(concept.terms);
      for (const { terms, weight } of concept.readings) {
        // A synonym never scores more than the query's own word would, however rare it is.
        const worth = weight * Math.min(rarity(terms), ceiling);
        postings.forEachHolder(terms, (position, strength) => {
          const gain = worth * strength - (best[position] ?? 0);
          if (gain <= 0) return;
          best[position] = worth * strength;
          scores[position] = (scores[position] ?? 0) + gain;
        });
      }
    }
    return scores;
  }
}

function spelling(name: string): string {
  return name.toLowerCase().replaceAll(/[\s\p{P}]/gu, "");
}

function termWeights(concepts: Concept[]): Map<string, number> {
  const weights = new Map<string, number>();
  for (const { terms, weight } of concepts.flatMap((concept) => concept.readings)) {
    for (const term of terms) weights.set(term, Math.max(weight, weights.get(term) ?? 0));
  }
  return weights;
}

/** How much of a name the query asks for, from 0 to 1. */
function coverage(nameTerms: string[], asked: Map<string, number>): number {
  return nameTerms.reduce((sum, term) => sum + (asked.get(term) ?? 0) / nameTerms.length, 0);
}
