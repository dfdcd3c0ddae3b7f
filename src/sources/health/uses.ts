// What the end of a request shows of a source. Every kind of source judges its uses here, so that one cause gives one state.
import type { Use, UseOutcome } from "../../core/health.ts";
import type { CallContext } from "../../core/source.ts";
import { DeliveryError, tooLate } from "../delivery-error.ts";
import type { UpstreamContext } from "../kind.ts";

/** What a proxy answers when the server behind it is down. */
const DOWN_STATUSES = [502, 503, 504];
/** A proxy also answers this where one tool takes longer than it waits. */
export const GATEWAY_TIMEOUT = 504;
/** Keys and tokens of these kinds are arguments of a call. */
const ARGUMENT = "(?:page|paging|pagination|next|continuation|cursor|sync|upload|idempotency|object|sort)";
const CREDENTIAL = `(?<!${ARGUMENT}[ _-]?)(?:key|token|credentials?)`;
const BAD = "(?:invalid|expired|revoked|incorrect|wrong|bad)";
/** A 403 may be about one record, so it counts as a refusal only where its text blames the key. */
const BLAMES_KEY = new RegExp(
  String.raw`\b${BAD}[ _-](?:[a-z]+[ _-]?)?${CREDENTIAL}\b|${CREDENTIAL}[ _-](?:(?:is|was|has|been) )*${BAD}\b`,
  "i",
);

export type EndUse = (outcome: UseOutcome) => Use;

/** Call it when the request is sent, since uses count in that order. */
export function beginUse(context: Pick<UpstreamContext, "onUse">, kind: Use["kind"]): EndUse {
  const beganAt = Date.now();
  return (outcome) => {
    const use = { ...outcome, kind, beganAt, at: Date.now() };
    context.onUse?.(use);
    return use;
  };
}

/** Gives nothing for a status that may be about this one request. */
export function stateByStatus(status: number, text: string): "refused" | "unreachable" | undefined {
  if (status === 401 || (status === 403 && BLAMES_KEY.test(text))) return "refused";
  return DOWN_STATUSES.includes(status) ? "unreachable" : undefined;
}

/** Gives nothing for an error that may be about this one request. */
export function stateByError(error: unknown): "refused" | "unreachable" | undefined {
  if (!(error instanceof DeliveryError)) return undefined;
  const { shows, isLost, status = 0 } = error.fault;
  return shows ?? (isLost ? "unreachable" : stateByStatus(status, error.message));
}

/** Whether a call's failure shows by itself that the server is down or refuses the key. Others need a second look. */
export function isConclusive(error: unknown): boolean {
  if (!(error instanceof DeliveryError) || !stateByError(error)) return false;
  const { status, mayHaveRun } = error.fault;
  return status === undefined ? !mayHaveRun : status !== GATEWAY_TIMEOUT;
}

/** The cause of a failure that any caller would have met. It continues a sentence that starts with the source's name. */
export function causeForAll(error: unknown): string | undefined {
  if (!(error instanceof DeliveryError) || stateByError(error) !== "unreachable") return undefined;
  const { status } = error.fault;
  return status === undefined ? (error.fault.causeForAll ?? error.message) : `answered with HTTP ${status}`;
}

/**
 * Why a call that was cut off by its run's time limit casts doubt on its source. It does not where the script had spent
 * most of that time on other things.
 */
export function timeoutFault(call: CallContext | undefined, sentAt: number): DeliveryError | undefined {
  const waitedMs = Date.now() - sentAt;
  if (waitedMs < (call?.timedOutAfterMs?.() ?? Infinity) / 2) return undefined;
  const message = `had not answered a call after ${Math.round(waitedMs / 1000)} s, when its run's time was up`;
  return tooLate(message);
}
