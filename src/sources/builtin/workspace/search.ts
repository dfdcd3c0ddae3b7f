import { posix } from "node:path";
import { MB } from "../../../core/limits.ts";
import type { CallContext } from "../../../core/source.ts";
import type { WorkspaceView } from "../../../core/workspace.ts";
import { type Candidate, findHits, type Hit } from "./matcher.ts";
import { isFolder, unlessUnreadable, walk } from "./tree.ts";

// The gateway does nothing else while it gathers a batch.
const BATCH_ENTRIES = 500;
const BATCH_BYTES = MB;

interface Search {
  pattern: string;
  path: string;
}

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
