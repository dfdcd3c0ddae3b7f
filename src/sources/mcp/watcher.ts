import { CodemodeError } from "../../core/errors.ts";
import type { Use, UseOutcome } from "../../core/health.ts";
import type { CallContext } from "../../core/source.ts";
import { DeliveryError } from "../delivery-error.ts";
import type { UpstreamContext } from "../kind.ts";
import { type Check, SecondLook, stillUp } from "../health/second-look.ts";
import {
  beginUse,
  causeForAll,
  type EndUse,
  isConclusive,
  timeoutFault,
  stateByError,
  stateByStatus,
} from "../health/uses.ts";
import type { Connection } from "./connection.ts";
import type { Failures } from "./failures.ts";
import { OversizedReply, RpcError } from "./wire.ts";

const TOO_MANY_REQUESTS = 429;

export interface ServerTraits {
  /** Writes to a remote server may run side by side by default. Writes to a local one run in order. */
  isRemote: boolean;
  /** Set where the connection is one caller's own. */
  isPersonal?: boolean;
}

/** Reports how each use of one MCP server ended. */
export class UseWatcher {
  /** The last good start, or the last listing since then. */
  lastListing: Use | undefined;
  readonly #context: Pick<UpstreamContext, "onUse">;
  readonly #failures: Failures;
  readonly #server: ServerTraits;
  readonly #secondLook: SecondLook;

  /** What fails once `closing` has aborted was ended by codemode itself, and is not reported. */
  constructor(context: UpstreamContext, failures: Failures, server: ServerTraits, closing: AbortSignal) {
    this.#context = { onUse: (use) => (closing.aborted ? undefined : context.onUse?.(use)) };
    this.#failures = failures;
    this.#server = server;
    this.#secondLook = new SecondLook({ ...this.#context, config: context.config }, closing);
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
  ): Promise<T> {
    const sentAt = Date.now();
    const endUse = beginUse(this.#context, call ? "call" : "check");
    try {
      const result = await send();
      endUse({ state: "ready", isToolError: Object(result).isError });
      return result;
    } catch (error) {
      const cause = call?.signal.aborted ? timeoutFault(call, sentAt) : error;
      // A `CodemodeError` says that the call was never sent.
      if (cause !== undefined && !(cause instanceof CodemodeError))
        await this.#judge(cause, connection, endUse);
      throw error;
    }
  }

  async #judge(error: unknown, connection: Connection, endUse: EndUse): Promise<void> {
    // After a lost session, the next start shows how the server is.
    if (this.#isSessionLost(error)) return;
    const outcome = this.#ofFailure(error, connection);
    const isInDoubt =
      outcome.state === "unreachable"
        ? !isConclusive(error)
        : outcome.state === "reachable" && statusOf(error) !== TOO_MANY_REQUESTS;
    if (isInDoubt)
      await this.#secondLook.after(error, this.#listing(connection), () => endUse(stillUp(outcome)));
    else endUse(outcome);
  }

  /** The server has ended a connection that codemode meant to keep. */
  lost(connection: Connection): void {
    const { peer } = connection;
    const isInCall = peer.callsInFlight().length > 0;
    if (this.#server.isRemote || (!isInCall && peer.wire.hasEndedInOrder?.())) {
      const reason = this.#failures.sentence(`${peer.ended.reason}, and is connected again on its next use`);
      beginUse(this.#context, "connection")({ state: "idle", reason });
      return;
    }
    const error = new DeliveryError(peer.ended.reason, { mayHaveRun: false, isLost: true });
    beginUse(this.#context, isInCall ? "call" : "connection")(this.#ofFailure(error, connection));
  }

  #isSessionLost(error: unknown): boolean {
    return this.#server.isRemote && isLost(error);
  }

  /** Asks for the first page of tools, which every version of the protocol has. */
  #listing(connection: Connection): Check {
    return {
      ask: (signal) => connection.peer.request("tools/list", {}, { signal }).then(() => undefined),
      judge: (error) => (this.#isSessionLost(error) ? undefined : this.#ofListing(error, connection)),
    };
  }

  #ofStart(error: unknown, reason: string): UseOutcome {
    // A start asks for nothing in particular, so a 403 there is about the credentials.
    if (stateByError(error) === "refused" || [401, 403].includes(statusOf(error)))
      return { state: "refused", reason };
    // A program that ends or stalls while it starts may have been given a wrong key. One that is missing has not.
    const isMissing = error instanceof DeliveryError && error.message.startsWith("could not start");
    const cause = this.#server.isRemote || isMissing ? causeForAll(error) : undefined;
    return { state: "failed", reason, reasonForAll: this.#failures.sentence(cause) };
  }

  /** A listing has no arguments, so whatever keeps a server from giving one is about the server. */
  #ofListing(error: unknown, connection: Connection): UseOutcome {
    if (stateByError(error)) return this.#ofFailure(error, connection);
    const reason = this.#reasonOf(error);
    const status = statusOf(error);
    if (status === 403) return { state: "refused", reason };
    const isAnswer = status === 0 && !(error instanceof DeliveryError);
    if (isAnswer || status === TOO_MANY_REQUESTS) return { state: "reachable", reason };
    return { state: "unreachable", reason, reasonForAll: this.#failures.sentence(unquoted(error)) };
  }

  #ofFailure(error: unknown, connection: Connection): UseOutcome {
    const status = statusOf(error);
    const state = error instanceof RpcError ? stateByStatus(status, error.message) : stateByError(error);
    // A process that is one caller's own may have died of their key or their call, so this has no reason for all.
    if (!this.#server.isRemote && isLost(error))
      return { state: "failed", reason: this.#reasonOf(error, connection.peer.wire.lastWords?.()) };
    const reason = this.#reasonOf(error);
    if (state) return { state, reason, reasonForAll: this.#failures.sentence(causeForAll(error)) };
    const isAnswer = error instanceof OversizedReply || (error instanceof RpcError && status !== 403);
    return isAnswer
      ? { state: "ready", isToolError: true }
      : { state: "reachable", isToolError: true, reason };
  }

  /** What a running server says or prints may be about any caller's call. */
  #reasonOf(error: unknown, lastWords?: string): string | undefined {
    if (!this.#server.isPersonal) return this.#failures.sentence(unquoted(error));
    return this.#failures.of(error, { mayHaveRun: false, lastWords }).message;
  }
}

/** Tells of a failure in codemode's own words. It continues a sentence that starts with the server's name. */
function unquoted(error: unknown): string {
  const status = statusOf(error);
  if (error instanceof DeliveryError && (error.fault.shows || (error.fault.isLost && !status)))
    return error.message;
  if (status) return `answered with HTTP ${status}`;
  return error instanceof RpcError ? `answered with error ${error.code}` : "sent a reply that cannot be used";
}

function isLost(error: unknown): boolean {
  return error instanceof DeliveryError && error.fault.isLost === true;
}

/** The HTTP status of a failure, or 0. */
export function statusOf(error: unknown): number {
  if (error instanceof RpcError) return error.status ?? 0;
  return (error instanceof DeliveryError && error.fault.status) || 0;
}
