import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { replaceWithDraft } from "../../../platform/atomic-file.ts";
import { errnoOf, messageOf } from "../../../platform/errors.ts";
import { removeOne } from "../folder-backend.ts";
import { parentOf } from "../guest-paths.ts";
import { fold } from "../host-paths.ts";
import type { FileInfo } from "../backend.ts";
import { changeAt, type PendingChange, pendingChanges } from "./changes.ts";
import { copyFileOrLink } from "./copy-file.ts";
import { quote } from "./diff.ts";
import { fingerprint } from "./fingerprint.ts";
import type { Layers } from "./layers.ts";

/** Every draft has this name, so that the next accept removes one that an interrupted accept left. */
const DRAFT_NAME = ".codemode-accept.tmp";
const IN_USE = "a script has it open for writing; close it or end that session";

export interface Review {
  done: PendingChange[];
  /** These stay in the overlay. */
  refused: { path: string; reason: string }[];
}

/** Applies each change whose original is as the script found it. A change leaves the overlay only after that. */
export function accept(layers: Layers): Review {
  return review(layers, (path, sources) => {
    // Look again, since the user may have saved the file after the list was made.
    const change = changeAt(layers, path);
    if (!change) return;
    if (change.conflict) throw new Error("it has changed in the real folder since the script changed it");
    const target = sources.refusedTarget(change);
    if (target) throw new Error(`the script moved it to ${quote(target)}, which was refused`);
    apply(layers, change);
  });
}

export function discard(layers: Layers): Review {
  return review(layers, () => {});
}

function review(layers: Layers, decide: (path: string, sources: KeptSources) => void): Review {
  const outcome: Review = { done: [], refused: [] };
  if (!layers.exists()) return outcome;
  return layers.locks.review(() => {
    const changes = inOrder(pendingChanges(layers));
    const isOpen = ({ after }: PendingChange): boolean => layers.locks.isOpen(after);
    const sources = new KeptSources(layers);
    for (const change of changes) if (change.conflict || isOpen(change)) sources.keepFor(change);
    for (const change of changes) {
      try {
        if (isOpen(change)) throw new Error(IN_USE);
        decide(change.path, sources);
        outcome.done.push(change);
      } catch (error) {
        const isFull = errnoOf(error) === "ENOTEMPTY";
        const reason = isFull ? "the real folder still has files in it" : messageOf(error);
        outcome.refused.push({ path: change.path, reason });
        sources.keepFor(change);
      }
    }
    dropAllBut(layers, new Set(outcome.refused.map(({ path }) => path)));
    return outcome;
  });
}

/** If the target of a move is refused, its source must stay, or `--discard` would drop the file's last copy. */
class KeptSources {
  readonly #layers: Layers;
  readonly #targetByPath = new Map<string, string>();
  /** Finds a move that left no record, because the script copied the file and then deleted it. */
  readonly #targetByContent = new Map<string | undefined, string>();

  constructor(layers: Layers) {
    this.#layers = layers;
  }

  keepFor({ path, after }: { path: string; after?: FileInfo }): void {
    if (after?.stats.isFile() && after.stats.size > 0) this.#targetByContent.set(fingerprint(after), path);
    const source = this.#layers.movedFrom(path);
    if (!source || this.#targetByPath.has(source)) return;
    this.#targetByPath.set(source, path);
    // The source may itself be the target of another move, which is now refused too.
    this.keepFor({ path: source });
  }

  refusedTarget({ path, kind }: PendingChange): string | undefined {
    const copiedTo = kind === "deleted" ? this.#targetByContent.get(this.#layers.base(path)) : undefined;
    return this.#targetByPath.get(path) ?? copiedTo;
  }
}

/** Deletions that make room for another change come first, and all other deletions come last. */
function inOrder(changes: PendingChange[]): PendingChange[] {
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

function apply(layers: Layers, { path, before, after }: PendingChange): void {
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

function dropAllBut(layers: Layers, refused: Set<string>): void {
  for (const path of layers.paths().toReversed()) {
    const copy = layers.copy(path);
    if (refused.has(path) || layers.locks.isOpen(copy)) continue;
    const holdsMore = copy?.stats.isDirectory() && readdirSync(copy.hostPath).length > 0;
    if (holdsMore && !layers.original(path)?.stats.isDirectory()) continue;
    layers.forget(path);
    if (copy && !holdsMore) removeOne(copy.hostPath);
  }
  if (layers.paths().length === 0) layers.clear();
}
