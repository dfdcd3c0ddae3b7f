import type { Reachable } from "../stubs/index.ts";
import type { ToolSource } from "../../core/source.ts";

/** Everything in a script that could be a name. */
export function wordsIn(code: string): Set<string> {
  return new Set(code.normalize("NFKC").match(/\p{XID_Continue}+/gu));
}

/**
 * Loads the sources whose globals are among `words`, so that a script is never refused because of a cached
 * listing. If a source fails to start, the call to it reports that.
 */
export async function loadNamed({ sources, bindings }: Reachable, words: Set<string>): Promise<ToolSource[]> {
  const names = new Set(bindings.filter(({ global = "" }) => words.has(global)).map(({ server }) => server));
  const named = sources.filter((source) => names.has(source.name));
  const unconfirmed = named.filter((source) => source.listing()?.cached !== false);
  await Promise.allSettled(unconfirmed.map((source) => source.load()));
  return named;
}
