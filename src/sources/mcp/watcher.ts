import { CodemodeError } from "../../core/errors.ts";
import type { Outcome, Use } from "../../core/health.ts";
import type { CallContext } from "../../core/source.ts";
import { DeliveryError } from "../delivery-error.ts";
import type { UpstreamContext } from "../kind.ts";
import { beginUse, causeForAll, overdue, stateByError, stateByStatus } from "../health/uses.ts";
import type { Connection } from "./connection.ts";
import type { Failures } from "./failures.ts";
import { OversizedReply, RpcError } from "./wire.ts";

/** These HTTP statuses may be about one call, or about every request. Listing the tools shows which. */
const UNCLEAR = [403, 404, 405, 500];

/** Reports how each use of one MCP server ended. */
export class UseWatcher {
  /** The last good start, or the last listing since then. */
  lastListing: Use | undefined;
  readonly #context: Pick<UpstreamContext, "onUse">;
  readonly #failures: Failures;
  readonly #isRemote: boolean;

  /** What fails once `closing` has aborted was ended by codemode itself, and is not reported. */
  constructor(context: UpstreamContext, failures: Failures, isRemote: boolean, closing: AbortSignal) {
    this.#context = { onUse: (use) => (closing.aborted ? undefined : context.onUse?.(use)) };
    this.#failures = failures;
    this.#isRemote = isRemote;
  }

  /** Gives the function to call when the start has ended. */
  beginStart(): (failure?: { error: unknown; reason: string }) => void {
    const endUse = beginUse(this.#context, "start");
    return (failure) => {
      if (failure) endUse(this.#ofStart(failure.error, failure.reason));
      else this.lastListing = endUse({ state: "ready" });
    };
  }

  /** Gives the function to call when the tools of a running server have been listed again. */
  beginListing(connection: Connection): (error?: unknown) => void {
    const endUse = beginUse(this.#context, "check");
    return (error) => {
      this.lastListing = endUse(error ? this.#ofListing(error, connection) : { state: "ready" });
    };
  }

  async request<T>(
    connection: Connection,
    call: CallContext | undefined,
    send: () => Promise<T>,
    listAgain: () => Promise<unknown>,
  ): Promise<T> {
    const sentAt = Date.now();
    const endUse = beginUse(this.#context, call ? "call" : "check");
    try {
      const result = await send();
      endUse({ state: "ready", isToolError: Object(result).isError });
      return result;
    } catch (error) {
      const cause = call?.signal.aborted ? overdue(call, sentAt) : error;
      // A `CodemodeError` says that the call was never sent.
      if (cause === undefined || cause instanceof CodemodeError) throw error;
      const { state } = endUse(this.#ofFailure(cause, connection));
      if (state === "reachable" && UNCLEAR.includes(statusOf(error))) await listAgain();
      throw error;
    }
  }

  /** The server has ended a connection that codemode meant to keep. */
  lost(connection: Connection): void {
    const { peer } = connection;
    const endUse = beginUse(this.#context, peer.callsInFlight().length > 0 ? "call" : "connection");
    endUse(
      this.#ofFailure(new DeliveryError(peer.ended.reason, { mayHaveRun: false, isLost: true }), connection),
    );
  }

  #ofStart(error: unknown, reason: string): Outcome {
    // A start asks for nothing in particular, so a 403 there is about the credentials.
    if (stateByError(error) === "refused" || [401, 403].includes(statusOf(error)))
      return { state: "refused", reason };
    // A program that ends or stalls while it starts may have been given a wrong key. One that is missing has not.
    const isMissing = error instanceof DeliveryError && error.message.startsWith("could not start");
    const cause = this.#isRemote || isMissing ? causeForAll(error) : undefined;
    return { state: "failed", reason, reasonForAll: this.#failures.sentence(cause) };
  }

  #ofListing(error: unknown, connection: Connection): Outcome {
    if (stateByError(error)) return this.#ofFailure(error, connection);
    const reason = this.#reasonOf(error);
    const status = statusOf(error);
    if (status === 403) return { state: "refused", reason };
    if (!UNCLEAR.includes(status)) return { state: "reachable", reason };
    return {
      state: "unreachable",
      reason,
      reasonForAll: this.#failures.sentence(`answered with HTTP ${status}`),
    };
  }

  #ofFailure(error: unknown, connection: Connection): Outcome {
    const status = statusOf(error);
    const state = error instanceof RpcError ? stateByStatus(status, error.message) : stateByError(error);
    if (state) {
      const isProcessGone = !this.#isRemote && error instanceof DeliveryError && error.fault.isLost === true;
      return {
        state: isProcessGone ? "failed" : state,
        reason: this.#reasonOf(error, isProcessGone ? connection.peer.wire.lastWords?.() : undefined),
        reasonForAll: this.#failures.sentence(causeForAll(error)),
      };
    }
    const isAnswer = error instanceof OversizedReply || (error instanceof RpcError && status !== 403);
    if (isAnswer) return { state: "ready", isToolError: true };
    return { state: "reachable", isToolError: true, reason: this.#reasonOf(error) };
  }

  #reasonOf(error: unknown, lastWords?: string): string {
    return this.#failures.of(error, { mayHaveRun: false, lastWords }).message;
  }
}

/** The HTTP status of a failure, or 0. */
export function statusOf(error: unknown): number {
  if (error instanceof RpcError) return error.status ?? 0;
  return (error instanceof DeliveryError && error.fault.status) || 0;
}
