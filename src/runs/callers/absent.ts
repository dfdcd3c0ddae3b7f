// An identity provider can send any number of names, so the gateway keeps only so many absent callers. A caller is
// absent while they have no open request, run, sandbox or connection. The store then has their variables and results.
import { FIXED_LIMITS } from "../../core/limits.ts";
import { grouped } from "../../platform/maps.ts";
import type { Caller } from "./caller.ts";

const HOUR_MS = 3_600_000;

/**
 * Those of the `absent` callers who are past the limits. The limits hold for each group of callers with the same stake,
 * so that a flood of hosts that only list tools costs nobody their journal.
 */
export function callersToForget(absent: readonly Caller[]): Caller[] {
  const latestFirst = absent.toSorted((a, b) => b.lastSeenMs - a.lastSeenMs);
  const groups = grouped(latestFirst.map((caller) => [stakeOf(caller), caller]));
  return [...groups.values()].flatMap(pastLimits);
}

/** What the caller would lose by being forgotten, since only this process has it. */
function stakeOf({ sessions }: Caller): "nothing" | "a journal" | "an untold outcome" {
  if (sessions.size === 0) return "nothing";
  return [...sessions.values()].some((session) => session.hasNews) ? "an untold outcome" : "a journal";
}

function pastLimits(latestFirst: Caller[]): Caller[] {
  const { absentCallers, absentJournalBytes, callerKeepHours } = FIXED_LIMITS;
  const oldestMs = performance.now() - callerKeepHours * HOUR_MS;
  let bytes = 0;
  return latestFirst.filter(({ lastSeenMs, journal }, place) => {
    // The journals of later callers count, so that one large journal does not cost its owner their place.
    const isPast = place >= absentCallers || bytes >= absentJournalBytes || lastSeenMs < oldestMs;
    bytes += journal.bytes;
    return isPast;
  });
}
