// The workers of tools that are marked `warm`. One serves a single session, since a module may remember its calls.
import { stringifyJson } from "../../platform/json.ts";
import { stampOf } from "../../platform/disk.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Order, Worker } from "./worker.ts";

interface Resting {
  worker: Worker;
  view: Order["view"];
  key: string;
  timer: NodeJS.Timeout;
}

export class WarmWorkers {
  /** Oldest first. */
  readonly #resting = new Set<Resting>();
  #isClosed = false;

  /** Take it before the call, so that an edit during the call is noticed at the next. */
  static keyOf({ path, capabilities }: Order): string {
    return stringifyJson([path, stampOf(path), capabilities]);
  }

  take({ view }: Order, key: string): Worker | undefined {
    for (const each of this.#resting) {
      if (each.view !== view || each.key !== key || each.worker.sandbox.death) continue;
      clearTimeout(each.timer);
      this.#resting.delete(each);
      return each.worker;
    }
    return undefined;
  }

  keep({ view }: Order, key: string, worker: Worker): void {
    const timer = setTimeout(() => void this.#end(resting), FIXED_LIMITS.warmWorkerMs).unref();
    const resting = { worker, view, key, timer };
    const [oldest = resting] = this.#resting.add(resting);
    if (this.#isClosed || this.#resting.size > FIXED_LIMITS.totalWorkers) void this.#end(oldest);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#resting].map((each) => this.#end(each)));
  }

  #end(resting: Resting): Promise<void> {
    clearTimeout(resting.timer);
    this.#resting.delete(resting);
    resting.worker.release();
    return resting.worker.sandbox.close();
  }
}
