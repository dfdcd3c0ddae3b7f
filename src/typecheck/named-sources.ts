import type { Reachable } from "../catalog/stubs/index.ts";
import type { ToolSource } from "../core/source.ts";

/** Everything in a script that could be a name. */
export function wordsIn(code: string): Set<string> {
  return new Set(code.normalize("NFKC").match(/\p{XID_Continue}+/gu));
}

/**
 * The sources whose globals are among `words`, each with its live listing, since only that may refuse
 * a script. One that fails to start says so when it is called.
 */
export async function loadNamed({ sources, bindings }: Reachable, words: Set<string>): Promise<ToolSource[]> {
  const names = new Set(bindings.filter(({ global = "" }) => words.has(global)).map(({ server }) => server));
  const named = sources.filter((source) => names.has(source.name));
  const unconfirmed = named.filter((source) => source.listing()?.cached !== false);
  await Promise.allSettled(unconfirmed.map((source) => source.load()));
  return named;
}
