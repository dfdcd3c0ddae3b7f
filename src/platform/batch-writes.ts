import type { Writable } from "node:stream";

/**
 * Call it after a write, which has then left at once. Those that follow in the same tick leave together:
 * waking the reader costs more than handling a message.
 */
export function batchFurtherWrites(stream: Writable): void {
  if (stream.writableCorked) return;
  stream.cork();
  process.nextTick(() => stream.uncork());
}
