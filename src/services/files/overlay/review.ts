import { readdirSync } from "node:fs";
import { errnoOf, messageOf } from "../../../platform/errors.ts";
import { type FileInfo, removeOne } from "../backend.ts";
import { apply, changeAt, inOrder, type PendingChange, pendingChanges } from "./changes.ts";
import { quote } from "./diff.ts";
import { fingerprint } from "./fingerprint.ts";
import type { Layers } from "./layers.ts";

const IN_USE = "a script has it open for writing; close it or end that session";

export interface Review {
  done: PendingChange[];
  /** These stay in the overlay. */
  refused: { path: string; reason: string }[];
}

/** Applies each change whose original is as the script found it. A change leaves the overlay only after that. */
export function accept(layers: Layers): Review {
  return review(layers, "accept");
}

export function discard(layers: Layers): Review {
  return review(layers, "discard");
}

function review(layers: Layers, decision: "accept" | "discard"): Review {
  const outcome: Review = { done: [], refused: [] };
  if (!layers.exists()) return outcome;
  const targetByPath = new Map<string, string>();
  /** Finds a move that left no record, because the script copied the file and then deleted it. */
  const targetByContent = new Map<string | undefined, string>();

  /** If the target of a move is refused, its source must stay, or `--discard` would drop the file's last copy. */
  function keepSourceOf({ path, after }: { path: string; after?: FileInfo }): void {
    if (after?.stats.isFile() && after.stats.size > 0) targetByContent.set(fingerprint(after), path);
    const source = layers.movedFrom(path);
    if (!source || targetByPath.has(source)) return;
    targetByPath.set(source, path);
    // The source may itself be the target of another move, which is now refused too.
    keepSourceOf({ path: source });
  }

  function acceptAt(path: string): void {
    // Look again, since the user may have saved the file after the list was made.
    const change = changeAt(layers, path);
    if (!change) return;
    if (change.conflict) throw new Error("it has changed in the real folder since the script changed it");
    const copiedTo = change.kind === "deleted" ? targetByContent.get(layers.base(path)) : undefined;
    const target = targetByPath.get(path) ?? copiedTo;
    if (target) throw new Error(`the script moved it to ${quote(target)}, which was refused`);
    apply(layers, change);
  }

  return layers.locks.review(() => {
    const changes = inOrder(pendingChanges(layers));
    const isOpen = ({ after }: PendingChange): boolean => layers.locks.isOpen(after);
    for (const change of changes) if (change.conflict || isOpen(change)) keepSourceOf(change);
    for (const change of changes) {
      try {
        if (isOpen(change)) throw new Error(IN_USE);
        if (decision === "accept") acceptAt(change.path);
        outcome.done.push(change);
      } catch (error) {
        const isFull = errnoOf(error) === "ENOTEMPTY";
        const reason = isFull ? "the real folder still has files in it" : messageOf(error);
        outcome.refused.push({ path: change.path, reason });
        keepSourceOf(change);
      }
    }
    dropAllBut(layers, new Set(outcome.refused.map(({ path }) => path)));
    return outcome;
  });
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
