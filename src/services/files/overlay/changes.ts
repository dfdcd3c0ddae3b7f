import { closeSync, fsyncSync, mkdirSync, openSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { replaceWithDraft } from "../../../platform/atomic-file.ts";
import { type FileInfo, removeOne } from "../backend.ts";
import { parentOf } from "../guest-paths.ts";
import { fold } from "../host-paths.ts";
import { copyFileOrLink } from "./copy-file.ts";
import { fingerprint } from "./fingerprint.ts";
import type { Layers } from "./layers.ts";

/** Every draft has this name, so that the next accept removes one that an interrupted accept left. */
const DRAFT_NAME = ".codemode-accept.tmp";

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

/** Deletions that make room for another change come first, and all other deletions come last. */
export function inOrder(changes: PendingChange[]): PendingChange[] {
  // Reversed, so that a folder is emptied before it is deleted.
  const deletions = changes.filter(({ kind }) => kind === "deleted").toReversed();
  const others = changes.filter(({ kind }) => kind !== "deleted");
  // Where letter case is ignored, "a" stands in the way of "A".
  const taken = new Set(others.map(({ path }) => fold(path)));
  const isTaken = (path: string): boolean =>
    path !== "" && (taken.has(fold(path)) || isTaken(parentOf(path)));
  return [
    ...deletions.filter(({ path }) => isTaken(path)),
    ...others,
    ...deletions.filter(({ path }) => !isTaken(path)),
  ];
}

export function apply(layers: Layers, { path, before, after }: PendingChange): void {
  const target = join(layers.root, path);
  if (!layers.original(parentOf(path))?.stats.isDirectory()) {
    throw new Error("the real folder has no folder to hold it");
  }
  if (before && (!after || before.stats.isDirectory() || after.stats.isDirectory())) removeOne(target);
  if (after?.stats.isDirectory()) mkdirSync(target);
  else if (after) replaceFile(target, after);
}

function replaceFile(target: string, info: FileInfo): void {
  const draft = join(dirname(target), DRAFT_NAME);
  rmSync(draft, { force: true });
  replaceWithDraft(target, draft, () => {
    copyFileOrLink(info, draft);
    if (info.stats.isFile()) flush(draft);
  });
}

/** The overlay's copy is deleted next, so the real file must already survive a power cut. */
function flush(path: string): void {
  const descriptor = openSync(path, process.platform === "win32" ? "r+" : "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
