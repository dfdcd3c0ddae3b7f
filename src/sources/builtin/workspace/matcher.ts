import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { causedBy, CodemodeError } from "../../../core/errors.ts";
import { messageOf } from "../../../platform/errors.ts";
import { FIXED_LIMITS } from "../../../core/limits.ts";
import { distFile } from "../../../platform/paths.ts";
import type { CallContext } from "../../../core/source.ts";

export interface Pattern {
  kind: "glob" | "regex";
  source: string;
}

export interface Candidate {
  file: string;
  content?: Uint8Array;
}

export type Hit = { file: string; line?: number; text?: string };

/** A session's searches take turns: each thread costs memory, and a script may ask for many at once. */
const lastSearches = new WeakMap<object, Promise<unknown>>();

/** Matches the batches in turn. Between two of them, the gateway serves others. */
export function findHits(
  pattern: Pattern,
  batches: Iterable<Candidate[]>,
  { workspace, signal }: CallContext,
): Promise<Hit[]> {
  const search = Promise.resolve(lastSearches.get(workspace)).then(() =>
    matchOnThread(pattern, batches, signal),
  );
  lastSearches.set(
    workspace,
    Promise.allSettled([search]).then(() => {}),
  );
  return search;
}

async function matchOnThread(
  pattern: Pattern,
  batches: Iterable<Candidate[]>,
  signal: AbortSignal,
): Promise<Hit[]> {
  if (signal.aborted) throw cancelled();
  const worker = new Worker(distFile("sources/builtin/workspace/matcher-thread.js"), {
    workerData: pattern,
    execArgv: [],
  });
  // `answerOf` reports failures. This listener keeps one that comes later from crashing the gateway.
  worker.on("error", () => {});
  try {
    let hits: Hit[] = [];
    for (const batch of batches) {
      worker.postMessage(batch);
      hits = hits.concat(await answerOf(worker, signal));
      if (hits.length > FIXED_LIMITS.searchResults) {
        const message = `The search has over ${FIXED_LIMITS.searchResults} results. Narrow its pattern or path.`;
        throw new CodemodeError("os", message);
      }
    }
    return hits;
  } finally {
    await worker.terminate();
  }
}

async function answerOf(worker: Worker, signal: AbortSignal): Promise<Hit[]> {
  const timeout = AbortSignal.timeout(FIXED_LIMITS.matchTimeoutMs);
  try {
    const [hits] = await once(worker, "message", { signal: AbortSignal.any([signal, timeout]) });
    return hits;
  } catch (error) {
    if (signal.aborted) throw cancelled();
    const reason = timeout.aborted
      ? "it takes too long. Avoid nested repeats such as (a+)+"
      : messageOf(error);
    throw causedBy(error, "os", `The pattern cannot be used: ${reason}.`);
  }
}

function cancelled(): CodemodeError {
  return new CodemodeError("cancelled", "The search was cancelled.");
}
