import { closeSync, fsyncSync, mkdirSync, openSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { replaceWithDraft } from "../../../platform/atomic-file.ts";
import type { FileInfo } from "../backend.ts";
import { removeOne } from "../folder-backend.ts";
import { parentOf } from "../guest-paths.ts";
import { fold } from "../host-paths.ts";
import type { PendingChange } from "./changes.ts";
import { copyFileOrLink } from "./copy-file.ts";
import type { Layers } from "./layers.ts";

/** Every draft has this name, so that the next accept removes one that an interrupted accept left. */
const DRAFT_NAME = ".codemode-accept.tmp";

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
