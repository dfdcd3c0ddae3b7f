// What an API's answer shows of its health. Each reason continues a sentence that starts with the API's name.
import type { UseOutcome } from "../../core/health.ts";
import type { ToolResult } from "../../core/source.ts";
import { listOf, objectOf } from "../../platform/json.ts";
import { GATEWAY_TIMEOUT, stateByStatus } from "../health/uses.ts";
import type { ApiAnswer } from "./exchange.ts";

/** A server that blames the key says so at the start of its answer. */
const READ_BYTES = 2000;

/** What an answer shows, whichever request it is for. `step` is what to do about a refusal. */
export function byStatus({ status, headers, body, advice }: ApiAnswer, step: string): UseOutcome | undefined {
  // With a 403, `advice` means that the API asks for other credentials, unless it asks for a wait.
  const isChallenge = status === 403 && advice !== undefined && !headers.has("retry-after");
  const state = isChallenge ? "refused" : stateByStatus(status, body.subarray(0, READ_BYTES).toString());
  if (!state) return undefined;
  if (state === "unreachable") {
    const advice = status === GATEWAY_TIMEOUT ? "" : ". Check that it is running";
    const reason = `answered with HTTP ${status}${advice}`;
    return { state, reason, reasonForAll: reason };
  }
  if (advice?.startsWith("refused")) return { state, reason: advice };
  return {
    state,
    reason: `refused a request (HTTP ${status}), and ${advice ?? `wants credentials. ${step}`}`,
  };
}

/** What a call shows. `answer` is the last that it got. */
export function byCall(
  answer: ApiAnswer,
  { isError, structuredContent }: ToolResult,
  step: string,
): UseOutcome {
  if (!isError) return { state: "ready" };
  const clear = byStatus(answer, step);
  if (clear) return clear;
  // GraphQL servers often refuse a key with status 200 and this code.
  const codes = listOf(objectOf(structuredContent).errors).map(
    (each) => objectOf(objectOf(each).extensions).code,
  );
  if (codes.includes("UNAUTHENTICATED"))
    return { state: "refused", reason: `refused a query as UNAUTHENTICATED. ${step}` };
  const { status } = answer;
  const reason =
    status === 403
      ? "answered its last call with HTTP 403, which may be about the key or about that one call"
      : `answered its last call with HTTP ${status}`;
  // Another error, such as a 404, shows only that something answers.
  return { state: "reachable", isToolError: true, ...((status === 403 || status >= 500) && { reason }) };
}
