import { untilAborted } from "../core/abort.ts";
import { CodemodeError } from "../core/errors.ts";
import { ChannelError, OversizedReply, RPC_CODES, RpcError } from "./channel.ts";
import type { Connection } from "./connection.ts";
import type { Failures } from "./failures.ts";
import type { Link } from "./link.ts";

export interface Delivery<T> {
  /** A read may be repeated whatever became of it. */
  isRead: boolean;
  signal?: AbortSignal;
  send(connection: Connection): Promise<T>;
}

/**
 * Sends a request, connecting first if need be, and once more where that can help and can do no harm.
 * Rejects with an `RpcError` if the server said no, and else with a `CodemodeError`.
 */
export async function deliver<T>(link: Link, delivery: Delivery<T>, failures: Failures): Promise<T> {
  const { isRead, signal } = delivery;
  let mayHaveRun = false;
  for (let isRepeat = false; ; isRepeat = true) {
    let connection: Connection | undefined;
    try {
      signal?.throwIfAborted();
      connection = (isRepeat ? undefined : link.live) ?? (await untilAborted(link.connect(), signal));
      return await delivery.send(connection);
    } catch (error) {
      if (error instanceof RpcError) {
        if (isRepeat || error.code !== RPC_CODES.headerMismatch) throw error;
        // The tool's headers have changed since it was listed.
        link.refresh();
        continue;
      }
      const fault = error instanceof ChannelError ? error.fault : undefined;
      if (connection) mayHaveRun ||= fault?.mayHaveRun ?? true;
      if (connection && fault?.isLost) link.retire(connection);

      if (signal?.aborted) throw failures.cancelled(mayHaveRun);
      if (error instanceof CodemodeError) throw error;
      if (error instanceof OversizedReply) throw failures.oversized();
      if (fault?.isLost && !isRepeat && (isRead || !mayHaveRun)) continue;
      const lastWords = fault?.isLost ? connection?.lastWords() : undefined;
      throw failures.of(error, { mayHaveRun, advice: adviceFor(isRead, mayHaveRun), lastWords });
    }
  }
}

function adviceFor(isRead: boolean, mayHaveRun: boolean): string {
  if (!mayHaveRun) return "The call did not run.";
  if (isRead) return "The call only reads, so it is safe to repeat.";
  return "The outcome is unknown: check whether the call took effect before repeating it.";
}
