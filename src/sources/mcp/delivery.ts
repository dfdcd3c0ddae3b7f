import { untilAborted } from "../../platform/abort.ts";
import { CodemodeError } from "../../core/errors.ts";
import { DeliveryError } from "../delivery-error.ts";
import { OversizedReply, RPC_CODES, RpcError } from "./wire.ts";
import type { Connection } from "./connection.ts";
import type { Link } from "./link.ts";

interface Delivery<T> {
  /** A read is safe to repeat, even if the server has already run it. */
  isRead: boolean;
  signal?: AbortSignal;
  send: (connection: Connection) => Promise<T>;
  /** Turns a JSON-RPC error into a result. Without this, it is a failure like any other. */
  onRefusal?: (error: RpcError) => T;
}

/**
 * Sends a request, connecting first if need be. If the connection is lost, a read is sent once more, and so is a write
 * that cannot have run. Rejects with a `CodemodeError`.
 */
export async function deliver<T>(link: Link, delivery: Delivery<T>): Promise<T> {
  const { isRead, signal, send, onRefusal } = delivery;
  let mayHaveRun = false;
  for (let isRepeat = false; ; isRepeat = true) {
    let connection: Connection | undefined;
    try {
      signal?.throwIfAborted();
      connection = (isRepeat ? undefined : link.live) ?? (await untilAborted(link.connect(), signal));
      return await send(connection);
    } catch (error) {
      if (error instanceof RpcError) {
        if (!isRepeat && error.code === RPC_CODES.headerMismatch) {
          // The tool's headers have changed since it was listed.
          link.refresh();
          continue;
        }
        if (onRefusal) return onRefusal(error);
        throw link.failures.of(error, { mayHaveRun: false });
      }
      const fault = error instanceof DeliveryError ? error.fault : undefined;
      if (connection) mayHaveRun ||= fault?.mayHaveRun ?? true;
      if (connection && fault?.isLost) {
        link.forget(connection);
        connection.peer.retire();
      }

      if (signal?.aborted) throw new CodemodeError("cancelled", "The call was cancelled.", { mayHaveRun });
      if (error instanceof CodemodeError) throw error;
      if (error instanceof OversizedReply) throw link.failures.oversized();
      if (fault?.isLost && !isRepeat && (isRead || !mayHaveRun)) continue;
      const lastWords = fault?.isLost ? connection?.peer.wire.lastWords?.() : undefined;
      throw link.failures.of(error, { mayHaveRun, advice: adviceFor(isRead, mayHaveRun), lastWords });
    }
  }
}

function adviceFor(isRead: boolean, mayHaveRun: boolean): string {
  if (!mayHaveRun) return "The call did not run.";
  if (isRead) return "The call only reads, so it is safe to repeat.";
  return "The outcome is unknown: check whether the call took effect before repeating it.";
}
