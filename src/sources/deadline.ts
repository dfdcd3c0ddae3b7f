import { timerDelay } from "../platform/timer.ts";
import { DeliveryError } from "./delivery-error.ts";

/** Gives `work` a signal that aborts after `limitMs`, with an error that names `limit`. */
export async function withDeadline<T>(
  limitMs: number,
  limit: string,
  work: (deadline: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const reason = `did not answer within ${limitMs / 1000} s (${limit})`;
  const expire = (): void => deadline.abort(new DeliveryError(reason, { mayHaveRun: true }));
  const timer = setTimeout(expire, timerDelay(limitMs));
  try {
    return await work(deadline.signal);
  } finally {
    clearTimeout(timer);
  }
}
