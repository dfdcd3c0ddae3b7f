import { timerDelay } from "../platform/timer.ts";
import { tooLate } from "./delivery-error.ts";

/** Gives `work` a signal that aborts with `signal`, or after `limitMs` with an error that names `limit`. */
export async function withDeadline<T>(
  limitMs: number | undefined,
  limit: string,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  if (limitMs === undefined) return work(signal);
  const deadline = new AbortController();
  const reason = `did not answer within ${limitMs / 1000} s (${limit})`;
  const timer = setTimeout(() => deadline.abort(tooLate(reason)), timerDelay(limitMs));
  try {
    return await work(AbortSignal.any([signal, deadline.signal]));
  } finally {
    clearTimeout(timer);
  }
}
