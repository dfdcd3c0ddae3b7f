import { ChannelError } from "./channel.ts";

/** A timer set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Gives `work` a signal that aborts after `limitMs`, with an error that names `limit`. */
export async function withDeadline<T>(
  limitMs: number,
  limit: string,
  work: (deadline: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const expire = (): void =>
    deadline.abort(
      new ChannelError(`did not answer within ${limitMs / 1000} s (${limit})`, { mayHaveRun: true }),
    );
  const timer = setTimeout(expire, Math.min(limitMs, LONGEST_TIMER_MS));
  try {
    return await work(deadline.signal);
  } finally {
    clearTimeout(timer);
  }
}
