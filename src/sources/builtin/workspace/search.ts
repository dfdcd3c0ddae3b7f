import { once } from "node:events";
import { posix } from "node:path";
import { Worker } from "node:worker_threads";
import { causedBy, CodemodeError } from "../../../core/errors.ts";
import { FIXED_LIMITS, MB } from "../../../core/limits.ts";
import type { CallContext } from "../../../core/source.ts";
import type { WorkspaceView } from "../../../core/workspace.ts";
import { messageOf } from "../../../platform/errors.ts";
import { distFile } from "../../../platform/paths.ts";
import type { Candidate, Hit, Pattern } from "./matcher-thread.ts";
import { isFolder, unlessUnreadable, walk } from "./tree.ts";

// The gateway does nothing else while it gathers a batch.
const BATCH_ENTRIES = 500;
const BATCH_BYTES = MB;

type Search = { pattern: string; path: string };
type Batches = Iterable<Candidate[]>;

export async function searchFiles({ pattern, path }: Search, context: CallContext): Promise<string[]> {
  // An absolute glob names its own starting folder, and is anchored there.
  const [, start = path, rest] = /^(\/(?:[^*?[{(!/]+\/)*)(.+)$/s.exec(pattern) ?? [];
  if (!isFolder(context.workspace, start)) return [];
  const batches = batchesOf(context.workspace, start, (file) => ({ file }));
  const hits = await findHits({ kind: "glob", source: rest ? `./${rest}` : pattern }, batches, context);
  return hits.map(({ file }) => posix.join(start, file));
}

/** In a folder, files that are too large or cannot be read are passed over. */
export function searchContent({ pattern, path }: Search, context: CallContext): Promise<Hit[]> {
  const { workspace } = context;
  const read = (file: string): Candidate => ({ file, content: workspace.files.readFile(file) });
  const batches = isFolder(workspace, path)
    ? batchesOf(workspace, path, (file) => unlessUnreadable(() => read(posix.join(path, file))))
    : [[read(path)]];
  return findHits({ kind: "regex", source: pattern }, batches, context);
}

function* batchesOf(
  view: WorkspaceView,
  top: string,
  candidateOf: (file: string) => Candidate | undefined,
): Generator<Candidate[]> {
  let batch: Candidate[] = [];
  let [entries, bytes] = [0, 0];
  for (const [path, kind] of walk(view, top)) {
    const candidate = kind === "file" ? candidateOf(path) : undefined;
    if (candidate) batch.push(candidate);
    bytes += candidate?.content?.length ?? 0;
    if (++entries < BATCH_ENTRIES && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, entries, bytes] = [[], 0, 0];
  }
  yield batch;
}

/** A session's searches take turns: each thread costs memory, and a script may ask for many at once. */
const lastSearches = new WeakMap<object, Promise<unknown>>();

/** Matches the batches in turn. Between two of them, the gateway serves others. */
function findHits(pattern: Pattern, batches: Batches, { workspace, signal }: CallContext): Promise<Hit[]> {
  const earlier = lastSearches.get(workspace) ?? Promise.resolve();
  const search = earlier.then(() => matchOnThread(pattern, batches, signal));
  const ended = Promise.allSettled([search]).then(() => {});
  lastSearches.set(workspace, ended);
  return search;
}

async function matchOnThread(pattern: Pattern, batches: Batches, signal: AbortSignal): Promise<Hit[]> {
  if (signal.aborted) throw cancelled();
  const program = distFile("sources/builtin/workspace/matcher-thread.js");
  const worker = new Worker(program, { workerData: pattern, execArgv: [] });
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
