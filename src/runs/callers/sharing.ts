import type { Caller } from "./caller.ts";
import type { Session } from "../sessions/session.ts";

/**
 * The session that ends so that `asker` can have another, when the gateway is full. Nobody loses one to a caller
 * who holds as many, and a running script is stopped only if its caller will still hold as many as the asker.
 */
export function sessionToEnd(callers: readonly Caller[], asker: Caller): Session | undefined {
  const wanted = asker.liveSessions.length + 1;
  const candidates = callers
    .flatMap((caller) => {
      const sessions = caller.liveSessions;
      const isOwn = caller === asker;
      return sessions.map((session) => ({ session, isOwn, held: isOwn ? wanted : sessions.length }));
    })
    .filter(({ held }) => held >= wanted)
    .toSorted(
      (a, b) =>
        b.held - a.held || Number(b.isOwn) - Number(a.isOwn) || a.session.lastUsedMs - b.session.lastUsedMs,
    );
  const idle = candidates.find(({ session }) => session.isIdle);
  if (idle) return idle.session;
  const running = candidates.filter(({ session, held }) => session.isRunning && held > wanted);
  // The last to have started has least to lose.
  return running.findLast(({ held }) => held === running[0]?.held)?.session;
}
