/**
 * Has `time.monotonic` and `time.perf_counter` count from 1970, and not from the start of this process. A reading
 * that a variable holds can then be compared with one from the session's next sandbox.
 */
export function countFromEpoch(): void {
  const sinceStartMs = performance.now.bind(performance);
  const startMs = Date.now() - sinceStartMs();
  performance.now = () => startMs + sinceStartMs();
}
