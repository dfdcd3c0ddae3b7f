import type { RunStore } from "./store.ts";

/**
 * Call it when a reply is about to tell of a job's writes. The mark follows the reply, so that a kill between the two
 * costs a needless question and never a second write.
 */
export function markToldSoon({ jobs }: RunStore, job: string): void {
  setImmediate(() => void jobs.markTold(job).catch(() => {}));
}
