import type { Entry } from "../store.ts";
import { fingerprint } from "./fingerprint.ts";
import type { Layers } from "./layers.ts";

/** What accepting an overlay would do at one path. */
export interface PendingChange {
  path: string;
  kind: "created" | "modified" | "deleted";
  /** In the real folder, now. */
  before: Entry | undefined;
  after: Entry | undefined;
  /** Whether the real folder has changed here since a script did. */
  conflict: boolean;
}

export function pendingChanges(layers: Layers): PendingChange[] {
  return layers.exists() ? layers.paths().flatMap((path) => changeAt(layers, path) ?? []) : [];
}

export function changeAt(layers: Layers, path: string): PendingChange | undefined {
  const [before, after] = [layers.original(path), layers.copy(path)];
  const [base, current, wanted] = [layers.base(path), fingerprint(before), fingerprint(after)];
  if (wanted === current || wanted === base) return undefined;
  // A folder takes a file's place in two steps, or a file a folder's, and an accept may have stopped between.
  const isHalfApplied = !before && (base === "folder") !== (wanted === "folder");
  const kind = after ? (before ? "modified" : "created") : "deleted";
  return { path, kind, before, after, conflict: current !== base && !isHalfApplied };
}
