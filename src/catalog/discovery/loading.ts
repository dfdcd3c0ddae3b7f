import { setTimeout } from "node:timers/promises";
import type { ToolSource } from "../../core/source.ts";
import { clip } from "../../platform/text.ts";

/** How long discovery waits for a server to list its tools. A call waits for as long as it takes. */
const PATIENCE_MS = 5000;

const waits = new WeakMap<ToolSource, Promise<void>>();

/**
 * Asks for the source's live listing, and waits a little. One slow start is waited for only once.
 * In the `background`, a cached listing will do.
 */
export function loadBriefly(source: ToolSource, background = false): Promise<void> {
  let wait = waits.get(source);
  if (!wait) {
    const ended = new AbortController();
    const end = (): void => {
      waits.delete(source);
      ended.abort();
    };
    source.load({ refresh: true, background }).then(end, end);
    wait = setTimeout(PATIENCE_MS, undefined, { signal: ended.signal }).catch(() => {});
    waits.set(source, wait);
  }
  return wait;
}

/** Why a source has no listing. */
export function absenceOf(source: ToolSource, maxChars: number): string {
  const status = source.status();
  return status.state === "failed"
    ? `failed: ${clip(status.reason, maxChars)}`
    : "is still starting; try again shortly";
}

/** Waits briefly for those that have no listing yet, and for those whose listing is old and quick to renew. */
export async function loadForDiscovery(sources: readonly ToolSource[]): Promise<unknown> {
  await comparePins(sources);
  const due = sources.filter(
    (source) => !source.listing() || (source.isQuickToList && source.listing()?.cached),
  );
  return Promise.all(due.map((source) => loadBriefly(source, source.listing() !== undefined)));
}

export function comparePins(sources: readonly ToolSource[]): Promise<unknown> {
  return Promise.all(sources.flatMap((source) => source.comparePins?.() ?? []));
}
