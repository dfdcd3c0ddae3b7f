import type { UseOutcome } from "../../core/health.ts";
import type { CallContext, ToolResult } from "../../core/source.ts";
import { messageOf } from "../../platform/errors.ts";
import { type Check, SecondLook, stillUp } from "../health/second-look.ts";
import {
  beginUse,
  causeForAll,
  GATEWAY_TIMEOUT,
  isConclusive,
  timeoutFault,
  stateByError,
} from "../health/uses.ts";
import type { Failures } from "../mcp/failures.ts";
import type { ApiClient, Deadline } from "./client.ts";
import type { ApiAnswer } from "./exchange.ts";
import { byCall } from "./outcome.ts";

/** These HTTP statuses may be about one call, or about every request. */
const UNCLEAR = [500, GATEWAY_TIMEOUT];

/** Reports how each call of one API ended. */
export class CallWatcher {
  readonly #client: ApiClient;
  readonly #failures: Failures;
  readonly #secondLook: SecondLook;
  readonly #check: Check;

  constructor(client: ApiClient, failures: Failures, description: () => unknown, closing: AbortSignal) {
    this.#client = client;
    this.#failures = failures;
    this.#secondLook = new SecondLook(client.context, closing);
    this.#check = {
      ask: async (signal) => {
        const { probeLife } = await import("./probe.ts");
        const outcome = await probeLife(client, description(), signal);
        return outcome && this.worded(outcome);
      },
      judge: (error) => (stateByError(error) ? this.outcomeOf(error) : undefined),
    };
  }

  /** The outcome with its reasons as whole sentences. */
  readonly worded = ({ reason, reasonForAll, ...rest }: UseOutcome): UseOutcome => ({
    ...rest,
    reason: this.#failures.sentence(reason),
    reasonForAll: this.#failures.sentence(reasonForAll),
  });

  /** For a request that got no answer. */
  readonly outcomeOf = (error: unknown): UseOutcome => {
    const state = stateByError(error) ?? "unreachable";
    return this.worded({ state, reason: messageOf(error), reasonForAll: causeForAll(error) });
  };

  async call(
    call: CallContext,
    send: (watched: CallContext & Deadline) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    const sentAt = Date.now();
    const endUse = beginUse(this.#client.context, "call");
    const doubt = (cause: unknown, outcome: UseOutcome): Promise<void> =>
      this.#secondLook.after(cause, this.#check, () => endUse(stillUp(outcome)));
    let answer: ApiAnswer | undefined;
    try {
      const result = await send({ ...call, onAnswer: (given) => void (answer = given) });
      if (!answer) return result;
      const outcome = this.worded(byCall(answer, result, this.#client.keyAdvice));
      if (result.isError && UNCLEAR.includes(answer.status)) await doubt(undefined, outcome);
      else endUse(outcome);
      return result;
    } catch (error) {
      const cause = call.signal.aborted ? timeoutFault(call, sentAt) : error;
      if (isConclusive(cause)) endUse(this.outcomeOf(cause));
      else if (stateByError(cause)) await doubt(cause, this.outcomeOf(cause));
      throw error;
    }
  }
}
