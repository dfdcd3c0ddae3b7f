/** Node fires a timer at once if its delay does not fit 31 bits. */
export function timerDelay(delayMs: number): number {
  return Math.min(Math.max(delayMs, 0), 2 ** 31 - 1);
}
