import { limitError } from "../../core/errors.ts";
import { MB } from "../../core/limits.ts";
import { formatNumber } from "../../platform/text.ts";
import type { Caller } from "../../runs/callers/caller.ts";
import type { Session } from "../../runs/sessions/session.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { residentBytes } from "../../sandbox/resident-memory.ts";

const CHECK_MS = 1000;

export interface Holding {
  session: Session;
  pid: number;
  bytes: number;
}

/** The resident memory of each of the caller's sandboxes, the one unused for longest first. */
export function holdingsOf({ liveSessions }: Caller): Promise<Holding[]> {
  const started = liveSessions.flatMap((session) => (session.pid ? [{ session, pid: session.pid }] : []));
  return Promise.all(started.map(async (each) => ({ ...each, bytes: await residentBytes(each.pid) })));
}

export function bytesOf(holdings: readonly Holding[]): number {
  return holdings.reduce((sum, { bytes }) => sum + bytes, 0);
}

/**
 * Holds callers to the memory settings, until the function that it returns is called. It samples, so a burst
 * passes them for a moment. The hard bound is `memoryLimit` for each session.
 */
export function watchMemory(gateway: Gateway): () => void {
  const check = async (): Promise<void> => {
    const { maxCallerMemory = Infinity, maxTotalMemory = Infinity } = gateway.settings.http;
    if (maxCallerMemory === Infinity && maxTotalMemory === Infinity) return;
    const callers = await Promise.all(gateway.executor.callers.map(holdingsOf));
    for (const holdings of callers) {
      while (bytesOf(holdings) > maxCallerMemory * MB) {
        endOne(
          holdings,
          "http.maxCallerMemory",
          `your sessions held over ${formatNumber(maxCallerMemory)} MB`,
        );
      }
    }
    while (bytesOf(callers.flat()) > maxTotalMemory * MB) {
      const heaviest = callers.reduce((a, b) => (bytesOf(b) > bytesOf(a) ? b : a));
      endOne(heaviest, "http.maxTotalMemory", "the gateway was short of memory, and your sessions held most");
    }
  };
  const timer = setInterval(() => void check(), CHECK_MS).unref();
  return () => clearInterval(timer);
}

/** Ends the largest sandbox and removes it from `holdings`. It is the likeliest cause, and frees the most. */
function endOne(holdings: Holding[], setting: string, why: string): void {
  const largest = holdings.reduce((a, b) => (b.bytes > a.bytes ? b : a));
  holdings.splice(holdings.indexOf(largest), 1);
  const { session, pid } = largest;
  // It may have ended while the others were measured.
  if (session.pid !== pid) return;
  if (session.isIdle) void session.dropSandbox(`${why} (the "${setting}" setting)`);
  else session.preempt(limitError(setting, `Stopped, since ${why}. Hold less data at once`));
}
