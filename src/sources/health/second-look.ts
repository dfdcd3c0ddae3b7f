// One call can fail on a server that is well: its tool is slow, or its arguments upset the server or a proxy. Such a
// failure does not count against the server. codemode sends it one request that cannot act, and goes by that.
import { setTimeout as sleep } from "node:timers/promises";
import { isDown, type UseOutcome } from "../../core/health.ts";
import { DeliveryError, unanswered } from "../delivery-error.ts";
import type { UpstreamContext } from "../kind.ts";
import { beginUse } from "./uses.ts";

/** A server that has not answered that request after this long, or after `startTimeout` if that is less, is down. */
const LIMIT_MS = 10_000;
/** How long the failed call waits for the answer, so that the state is up to date when its caller hears of it. */
const PATIENCE_MS = 2000;

/** The request that cannot act, as one kind of source sends it. */
export interface Check {
  /** Resolves with a failure if the answer shows one, and rejects if there is no answer. */
  ask(signal: AbortSignal): Promise<UseOutcome | undefined>;
  /** What a rejection shows. It gives nothing for one that says nothing of the server. */
  judge(error: unknown): UseOutcome | undefined;
}

/** The checks that follow one source's failed calls. Calls that fail side by side share one. */
export class SecondLook {
  readonly #context: Pick<UpstreamContext, "onUse" | "config">;
  readonly #closing: AbortSignal;
  #looking: Promise<boolean> | undefined;
  #lastRequest: AbortController | undefined;

  constructor(context: Pick<UpstreamContext, "onUse" | "config">, closing: AbortSignal) {
    this.#context = context;
    this.#closing = closing;
  }

  /** Reports a failed check itself, and calls `onUp` if the server is up. `cause` is the call's error, if it had one. */
  async after(cause: unknown, check: Check, onUp: () => void): Promise<void> {
    this.#looking ??= this.#isUp(check).finally(() => (this.#looking = undefined));
    const judged = this.#looking.then((isUp) => isUp && onUp());
    const hasWaitedEnough = cause instanceof DeliveryError && cause.fault.isLate;
    if (!hasWaitedEnough) await Promise.race([judged, sleep(PATIENCE_MS, undefined, { ref: false })]);
  }

  async #isUp({ ask, judge }: Check): Promise<boolean> {
    const endUse = beginUse(this.#context, "check");
    const limitMs = Math.min(LIMIT_MS, this.#context.config().settings.startTimeout * 1000);
    this.#lastRequest?.abort();
    this.#lastRequest = new AbortController();
    const signal = AbortSignal.any([this.#lastRequest.signal, this.#closing]);
    const answer = ask(signal)
      .catch((error: unknown) => (isBrokenOff(error) ? ask(signal) : Promise.reject(error)))
      .catch(judge);
    const first = await Promise.race([answer, sleep(limitMs, "late" as const, { ref: false })]);
    if (signal.aborted) return false;
    if (first !== "late" && (!first || !isDown(first.state))) return true;

    const silence = unanswered(`failed a call, and did not answer a check within ${limitMs / 1000} s`, {
      mayHaveRun: false,
    });
    endUse(first === "late" ? judge(silence)! : first);
    // The request stays open, since a server that was paused, or busy with that one call, answers it in the end.
    if (first === "late")
      void answer.then((late) => signal.aborted || endUse(late ?? { state: "reachable" }));
    return false;
  }
}

/** A server that was paused or restarted resets the connections that it had before, and works on a new one. */
function isBrokenOff(error: unknown): boolean {
  return error instanceof DeliveryError && error.fault.shows === "unreachable" && error.fault.mayHaveRun;
}

/** The outcome of a failed call to a server that has passed its check. */
export function stillUp({ reason }: UseOutcome): UseOutcome {
  return { state: "reachable", isToolError: true, reason: `${reason} It answered a check after that call.` };
}
