import type { FileInfo } from "../backend.ts";
import { fingerprint } from "./fingerprint.ts";
import type { Layers } from "./layers.ts";

/** What accepting an overlay would do at one path. */
export interface PendingChange {
  path: string;
  kind: "created" | "modified" | "deleted";
  isFolder: boolean;
  /** In the real folder, now. */
  before: FileInfo | undefined;
  after: FileInfo | undefined;
  /** Whether the real folder has changed here since a script did. */
  conflict: boolean;
}

export function pendingChanges(layers: Layers, retimed?: Set<string>): PendingChange[] {
  return layers.exists() ? layers.paths().flatMap((path) => changeAt(layers, path, retimed) ?? []) : [];
}

export function changeAt(layers: Layers, path: string, retimed?: Set<string>): PendingChange | undefined {
  const [before, after] = [layers.original(path), layers.copy(path)];
  const [base, current, wanted] = [layers.base(path), fingerprint(before), fingerprint(after)];
  const isRetimed = after && retimed?.has(path) && after.stats.mtimeMs !== before?.stats.mtimeMs;
  if (!isRetimed && (wanted === current || wanted === base)) return undefined;
  // Replacing a file with a folder, or the reverse, takes two steps. An accept may have stopped after the first.
  const isHalfApplied = !before && (base === "folder") !== (wanted === "folder");
  const kind = after ? (before ? "modified" : "created") : "deleted";
  const isFolder = (after ?? before)?.stats.isDirectory() === true;
  return { path, kind, isFolder, before, after, conflict: current !== base && !isHalfApplied };
}
