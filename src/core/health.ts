// A source's state is the outcome of its last real use. `doctor`, the console, `/healthz/upstreams` and the metrics
// all show that one record. Only a request to the source changes it: a cached listing, a look at the state, or a
// connection that codemode closed is no use.

/** What the end of one request shows of its source. */
export interface UseOutcome {
  /**
   * "reachable" means that it answered, and that the answer does not show whether it takes the key. "failed" means that
   * it could not be started, or that its process ended. Of an API that is "not contacted", only the description was read.
   * "idle" means that its connection ended in good order between calls, and is made again on its next use.
   */
  state: "ready" | "reachable" | "not contacted" | "idle" | "refused" | "unreachable" | "failed";
  /**
   * Whole sentences, with secrets masked. Every caller of a shared source reads them, so there they quote nothing that
   * it said or printed during a call.
   */
  reason?: string;
  /** Set where the answer was an error of the tool's own. */
  isToolError?: boolean;
  /** Set where the same request was refused without the key. */
  hasTestedKey?: boolean;
  /** Set where a failure cannot depend on whose key was used. It quotes nothing that the server said to that caller. */
  reasonForAll?: string;
}

export interface Use extends UseOutcome {
  /** A "check" asks the source for something that cannot act. A "connection" is one that ended between calls. */
  kind: "start" | "check" | "call" | "connection";
  /** These two are in milliseconds since 1970. */
  beganAt: number;
  at: number;
}

export interface LastUses {
  /** The use that gives the source its state. */
  last?: Use;
  /** Only where each caller has their own account: what all their uses show of the server itself. */
  server?: Use;
  /** The last use that says something of this caller's key. */
  key?: Use;
  /** Set where this caller has connected no account. */
  needsAccount?: boolean;
}

/** A state as people and monitors are shown it. */
export interface Health {
  state: UseOutcome["state"] | "starting";
  reason?: string;
  /** The use that the state comes from, and when it ended, in ISO 8601. */
  use?: Use["kind"];
  at?: string;
}

export function healthAfter({ state, reason, kind, at }: Use): Health {
  return { state, reason, use: kind, at: new Date(at).toISOString() };
}

export function isDown(state: string): boolean {
  return ["failed", "not loaded", "unreachable", "refused"].includes(state);
}

export function isFailure(use: Use | undefined): boolean {
  return use !== undefined && isDown(use.state);
}

/** Which of the two gives a source its state, once `next` has ended. That is `next`, unless it shows less than `last`. */
export function prevailing(last: Use | undefined, next: Use): Use {
  if (!last || last.state === "not contacted") return next;
  // Calls overlap, and the one that was sent later knows better. A time in the future means that a clock was set back.
  if (next.beganAt < last.beganAt && last.beganAt <= Date.now()) return last;
  if (isDown(next.state)) return next;
  if (next.state === "idle") return isDown(last.state) ? last : next;
  if (next.state === "not contacted") return last.kind === "start" && isDown(last.state) ? next : last;
  if (last.state === "refused") return endsRefusal(next, last) ? next : last;
  // An error such as a 404 casts no doubt on a key that has worked.
  const isStillReady = last.state === "ready" && next.state === "reachable" && !next.reason;
  return isStillReady ? { ...next, state: "ready" } : next;
}

/** Many servers let anyone start and list their tools, and look at the key only in a call. */
function endsRefusal(next: Use, refusal: Use): boolean {
  if (next.state !== "ready") return false;
  return next.kind === "call" || next.hasTestedKey === true || refusal.kind !== "call";
}
