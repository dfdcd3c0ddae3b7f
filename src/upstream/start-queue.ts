import { availableParallelism } from "node:os";

/** How long a start keeps its place. One that takes longer is waiting for something other than the CPU. */
const TURN_MS = 1000;

/**
 * Starts that nobody waits for yet. They go a few at a time: a hundred at once would take the CPU from
 * the gateway's first answer and from the server that is needed first.
 */
const waiting = new Set<() => Promise<unknown>>();
let free = Math.max(2, availableParallelism() - 1);

/** Runs `start` in its turn. The function returned takes it out of the queue. */
export function queueStart(start: () => Promise<unknown>): () => void {
  waiting.add(start);
  setImmediate(advance);
  return () => void waiting.delete(start);
}

function advance(): void {
  const [start] = waiting;
  if (!start || free === 0) return;
  waiting.delete(start);
  free--;
  void new Promise((resolve) => {
    setTimeout(resolve, TURN_MS).unref();
    start().then(resolve, resolve);
  }).then(() => {
    free++;
    advance();
  });
}
