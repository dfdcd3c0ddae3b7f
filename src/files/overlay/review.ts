import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { errnoOf, messageOf } from "../../core/errors.ts";
import { removeEntry } from "../folder-store.ts";
import { parentOf } from "../guest-paths.ts";
import { fold } from "../host-paths.ts";
import type { Entry } from "../store.ts";
import { changeAt, type PendingChange, pendingChanges } from "./changes.ts";
import { copyEntry } from "./copy-entry.ts";
import { quote } from "./diff.ts";
import { fingerprint } from "./fingerprint.ts";
import type { Layers } from "./layers.ts";

/** One name for all, so that the next accept clears away what an interrupted one left. */
const DRAFT_NAME = ".codemode-accept.tmp";
const IN_USE = "a script has it open for writing; close it or end that session";

/** The path of each file that was refused, by the fingerprint of what it was to hold. */
type Refused = Map<string | undefined, string>;

export interface Review {
  done: PendingChange[];
  /** These stay in the overlay. */
  refused: { path: string; reason: string }[];
}

/** Applies each change whose original is as the script found it. The overlay keeps each until it has landed. */
export function accept(layers: Layers): Review {
  return review(layers, (path, refused) => {
    // Looked at again, since the user may have saved the file after the list was made.
    const change = changeAt(layers, path);
    if (change?.conflict) throw new Error("it has changed in the real folder since the script changed it");
    if (change?.kind === "deleted") checkNotMoved(layers, path, refused);
    if (change) apply(layers, change);
  });
}

export function discard(layers: Layers): Review {
  return review(layers, () => {});
}

function review(layers: Layers, decide: (path: string, refused: Refused) => void): Review {
  const outcome: Review = { done: [], refused: [] };
  if (!layers.exists()) return outcome;
  return layers.locks.review(() => {
    const refused: Refused = new Map();
    for (const change of inOrder(pendingChanges(layers))) {
      try {
        if (isOpen(layers, change.after)) throw new Error(IN_USE);
        decide(change.path, refused);
        outcome.done.push(change);
      } catch (error) {
        outcome.refused.push({ path: change.path, reason: reasonOf(error) });
        const { after } = change;
        if (after?.stats.isFile() && after.stats.size > 0) refused.set(fingerprint(after), change.path);
      }
    }
    dropAllBut(layers, new Set(outcome.refused.map(({ path }) => path)));
    return outcome;
  });
}

/** A folder is emptied before it goes, and made before it is filled. What is in nobody's way is deleted last. */
function inOrder(changes: PendingChange[]): PendingChange[] {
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

/** A move is a new file and a deletion. Were only the second applied, `--discard` would drop the last copy. */
function checkNotMoved(layers: Layers, path: string, refused: Refused): void {
  const target = refused.get(layers.base(path));
  if (target) throw new Error(`the script moved it to ${quote(target)}, which was refused`);
}

function apply(layers: Layers, { path, before, after }: PendingChange): void {
  const target = join(layers.root, path);
  if (!layers.original(parentOf(path))?.stats.isDirectory()) {
    throw new Error("the real folder has no folder to hold it");
  }
  if (before && (!after || before.stats.isDirectory() || after.stats.isDirectory())) removeEntry(target);
  if (after?.stats.isDirectory()) mkdirSync(target);
  else if (after) replaceFile(target, after);
}

function replaceFile(target: string, entry: Entry): void {
  const draft = join(dirname(target), DRAFT_NAME);
  rmSync(draft, { force: true });
  try {
    copyEntry(entry, draft);
    if (entry.stats.isFile()) flush(draft);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The overlay's copy is about to go, so this one must outlast a power cut. */
function flush(path: string): void {
  const descriptor = openSync(path, process.platform === "win32" ? "r+" : "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function dropAllBut(layers: Layers, refused: Set<string>): void {
  for (const path of layers.paths().toReversed()) {
    const copy = layers.copy(path);
    if (refused.has(path) || isOpen(layers, copy)) continue;
    const holdsMore = copy?.stats.isDirectory() && readdirSync(copy.hostPath).length > 0;
    if (holdsMore && !layers.original(path)?.stats.isDirectory()) continue;
    layers.forget(path);
    if (copy && !holdsMore) removeEntry(copy.hostPath);
  }
  if (layers.paths().length === 0) layers.clear();
}

function isOpen(layers: Layers, copy: Entry | undefined): boolean {
  return copy !== undefined && layers.locks.isOpen(copy.stats.ino);
}

function reasonOf(error: unknown): string {
  return errnoOf(error) === "ENOTEMPTY" ? "the real folder still has files in it" : messageOf(error);
}
