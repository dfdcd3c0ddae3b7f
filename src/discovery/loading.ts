import { setTimeout } from "node:timers/promises";
import type { ToolSource } from "../core/source.ts";
import { clip } from "../core/text.ts";

/** How long discovery waits for a server to list its tools. A call waits for as long as it takes. */
const PATIENCE_MS = 5000;

const waits = new WeakMap<ToolSource, Promise<void>>();

/** Asks for the source's live listing, and waits a little. One slow start is waited for only once. */
export function loadBriefly(source: ToolSource): Promise<void> {
  let wait = waits.get(source);
  if (!wait) {
    const ended = new AbortController();
    const end = (): void => {
      waits.delete(source);
      ended.abort();
    };
    source.load().then(end, end);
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
