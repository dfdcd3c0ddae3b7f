import { once } from "node:events";
import { posix } from "node:path";
import { Worker } from "node:worker_threads";
import { causedBy, CodemodeError } from "../../../core/errors.ts";
import type { FileKind } from "../../../core/files.ts";
import { FIXED_LIMITS, MB } from "../../../core/limits.ts";
import type { CallContext } from "../../../core/source.ts";
import { messageOf } from "../../../platform/errors.ts";
import { distFile } from "../../../platform/paths.ts";
import { knownEncoding } from "./encodings.ts";
import type { Answer, Candidate, Hit, Pattern } from "./matcher-thread.ts";
import { isText, piecesOf } from "./text-pieces.ts";
import { asStored, isFolder, walk } from "./tree.ts";

// The gateway does nothing else while it gathers a batch.
const BATCH_ENTRIES = 500;
const BATCH_BYTES = MB;

type Search = { pattern: string; path: string; encoding?: string };
type Batches = Iterable<Candidate[]>;

export async function searchFiles({ pattern, path }: Search, context: CallContext): Promise<string[]> {
  // An absolute glob names its own starting folder, and is anchored there.
  const [, written = path, rest] = /^(\/(?:[^*?[{(!/]+\/)*)(.+)$/s.exec(pattern) ?? [];
  const start = asStored(context.workspace, written);
  if (!isFolder(context.workspace, start)) return [];
  const batches = batchesOf(walk(context.workspace, start), (file) => [{ file }]);
  const hits = await findHits({ kind: "glob", source: rest ? `./${rest}` : pattern }, batches, context);
  return hits.map(({ file }) => posix.join(start, file));
}

/** In a folder, binary files and those that cannot be opened are passed over. */
export function searchContent({ pattern, path, encoding }: Search, context: CallContext): Promise<Hit[]> {
  const { workspace } = context;
  const { files } = workspace;
  const isOneFile = !isFolder(workspace, path);
  if (isOneFile && !isText(files.readPart(path, 0, BATCH_BYTES)))
    throw new CodemodeError("os", `${path} is not text. Use open(path, "rb").`);
  const batches = isOneFile
    ? batchesOf([[path, "file"]], (file) => piecesOf(files, file))
    : batchesOf(walk(workspace, path), (file) => piecesOf(files, posix.join(path, file)));
  return findHits(
    { kind: "regex", source: pattern, encoding: encoding && knownEncoding(encoding) },
    batches,
    context,
  );
}

function* batchesOf(
  entries: Iterable<[string, FileKind]>,
  candidatesOf: (file: string) => Iterable<Candidate>,
): Generator<Candidate[]> {
  let batch: Candidate[] = [];
  let [count, bytes] = [0, 0];
  function take(): Candidate[] {
    const full = batch;
    [batch, count, bytes] = [[], 0, 0];
    return full;
  }
  for (const [path, kind] of entries) {
    for (const candidate of kind === "file" ? candidatesOf(path) : []) {
      batch.push(candidate);
      bytes += candidate.content?.length ?? 0;
      if (bytes >= BATCH_BYTES) yield take();
    }
    if (++count >= BATCH_ENTRIES) yield take();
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
      const answer = await answerOf(worker, signal);
      if ("refusal" in answer) throw new CodemodeError("os", answer.refusal);
      hits = hits.concat(answer.hits);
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

async function answerOf(worker: Worker, signal: AbortSignal): Promise<Answer> {
  const timeout = AbortSignal.timeout(FIXED_LIMITS.matchTimeoutMs);
  try {
    const [answer] = await once(worker, "message", { signal: AbortSignal.any([signal, timeout]) });
    return answer;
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
