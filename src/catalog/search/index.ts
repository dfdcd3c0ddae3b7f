import type { Tool } from "../../core/source.ts";
import { Postings } from "./postings.ts";
import { type Concept, conceptsOf } from "./query.ts";

/** How much more a tool scores when the query covers every word of its name. */
const WHOLE_NAME_BONUS = 0.3;

export interface SearchOptions {
  limit: number;
  filter?: (tool: Tool) => boolean;
}

/** Gives the best tools first, and none where no word of the query leads to a tool. */
export type Search = (query: string, options: SearchOptions) => Tool[];

/** Ranks a fixed list of tools against queries in plain words. docs/discovery.md has the method. */
export function searchIn(tools: readonly Tool[]): Search {
  const postings = new Postings(tools);
  const nameTerms = tools.map((tool) => postings.termsOf(tool.name));
  /** Each tool's name in a form that all naming styles share, alone and after its server's. */
  const spellings = tools.map((tool) => [spelling(tool.name), spelling(tool.server + tool.name)]);

  return (query, { limit, filter }) => {
    const concepts = conceptsOf(query, postings);
    const scores = scoresOf(concepts, postings);
    const asked = termWeights(concepts);
    const written = spelling(query);
    const hits: { tool: Tool; score: number }[] = [];
    tools.forEach((tool, position) => {
      const isNamed = written !== "" && spellings[position]?.includes(written);
      const score = isNamed ? Number.MAX_VALUE : (scores[position] ?? 0);
      if (score === 0 || (filter && !filter(tool))) return;
      const covered = coverage(nameTerms[position] ?? [], asked);
      hits.push({ tool, score: isNamed ? score : score * (1 + WHOLE_NAME_BONUS * covered) });
    });
    hits.sort((a, b) => b.score - a.score);
    return hits.slice(0, Math.max(0, limit)).map((hit) => hit.tool);
  };
}

/** A concept counts once for a tool, by its best reading, so that a pile of synonyms earns nothing. */
function scoresOf(concepts: Concept[], postings: Postings): Float64Array {
  const rarity = (terms: string[]): number => Math.max(...terms.map((term) => postings.rarity(term)));
  const scores = new Float64Array(postings.toolCount);
  const best = new Float64Array(postings.toolCount);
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
