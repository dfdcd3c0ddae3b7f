import { readdirSync } from "node:fs";
import { errnoOf, messageOf } from "../../../platform/errors.ts";
import { removeOne } from "../folder-backend.ts";
import type { FileInfo } from "../backend.ts";
import { apply, inOrder } from "./apply.ts";
import { changeAt, type PendingChange, pendingChanges } from "./changes.ts";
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
