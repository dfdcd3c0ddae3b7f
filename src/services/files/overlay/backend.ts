import { chmodSync, mkdirSync, renameSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { FileKind } from "../../../core/files.ts";
import { osError } from "../errors.ts";
import { removeOne } from "../folder-backend.ts";
import { childOf, parentOf } from "../guest-paths.ts";
import { type FileInfo, listFolder, type WritableBackend } from "../backend.ts";
import { copyFileOrLink } from "./copy-file.ts";
import { fingerprint } from "./fingerprint.ts";
import type { Layers } from "./layers.ts";

const S_IWUSR = 0o200;

/** A host folder as it would be with the overlay's changes. The folder itself is only ever read. */
export class OverlayBackend implements WritableBackend {
  readonly isOverlay: boolean;
  readonly #layers: Layers;

  constructor(layers: Layers) {
    this.#layers = layers;
    this.isOverlay = layers.below?.isOverlay ?? true;
  }

  realPath(path: string): string {
    return join(this.#layers.root, path);
  }

  find(path: string): FileInfo | undefined {
    const layers = this.#layers;
    if (!layers.exists()) return layers.original(path);
    const copy = layers.copy(path);
    if (!copy) return layers.isReplaced(path) ? undefined : layers.original(path);
    // Python notices a new module by its folder's time, in whichever layer it appears.
    const original = copy.stats.isDirectory() ? layers.original(path) : undefined;
    return original?.stats.isDirectory() && original.stats.mtimeMs > copy.stats.mtimeMs ? original : copy;
  }

  list(path: string): Map<string, FileKind> {
    const [{ below }, original] = [this.#layers, this.#layers.original(path)];
    const children = below && original?.stats.isDirectory() ? below.list(path) : childrenOf(original);
    for (const name of this.#layers.replacedNames(path)) children.delete(name);
    return new Map([...children, ...childrenOf(this.#layers.copy(path))]);
  }

  copyBytes(path: string): number {
    const info = this.#layers.copy(path) ? undefined : this.find(path);
    return info?.stats.isFile() ? info.stats.size : 0;
  }

  edit<T>(path: string, content: "keep" | "drop", change: (hostPath: string) => T): T {
    // Refuse a write-protected file now. Its copy would fail to open too, but would already hide the original.
    if (((this.find(path)?.stats.mode ?? S_IWUSR) & S_IWUSR) === 0) throw osError("EACCES", path);
    return this.#write(() => {
      this.#copyUp(path, content);
      return change(this.#layers.copyPath(path));
    });
  }

  hold(path: string, inode: bigint): (wasChanged: boolean) => void {
    const release = this.#layers.locks.holdOpen(inode);
    return (wasChanged) => {
      release();
      if (!wasChanged) this.#dropIdleCopy(path);
    };
  }

  remove(path: string): void {
    this.#write(() => {
      this.#checkEmpty(path);
      this.#replace(path, () => {
        if (this.#layers.copy(path)) removeOne(this.#layers.copyPath(path));
      });
    });
  }

  rename(from: string, to: string): void {
    this.#write(() => {
      this.#checkEmpty(to);
      this.#prepareMove(from, to);
      this.#makeParents(to);
      this.#replace(to, () => renameSync(this.#layers.copyPath(from), this.#layers.copyPath(to)));
    });
  }

  #write<T>(action: () => T): T {
    this.#layers.create();
    return this.#layers.locks.write(action);
  }

  #checkEmpty(path: string): void {
    if (this.find(path)?.stats.isDirectory() && this.list(path).size > 0) throw osError("ENOTEMPTY", path);
  }

  #makeParents(path: string): void {
    mkdirSync(this.#layers.copyPath(parentOf(path)), { recursive: true });
  }

  #copyUp(path: string, content: "keep" | "drop"): void {
    this.#makeParents(path);
    const original = this.#layers.copy(path) ? undefined : this.find(path);
    if (!original) return;
    const make = (draft: string): void => {
      if (content === "keep") return copyFileOrLink(original, draft);
      writeFileSync(draft, "");
      chmodSync(draft, original.stats.mode & 0o777);
    };
    this.#replace(path, () => this.#layers.place(this.#layers.copyPath(path), make));
  }

  /** Copies all of `path` into the overlay, so that one rename can move it, and records where each file goes. */
  #prepareMove(path: string, to: string): void {
    if (!this.find(path)?.stats.isDirectory()) {
      this.#copyUp(path, "keep");
      return this.#layers.recordMove(path, to);
    }
    this.#replace(path, () => mkdirSync(this.#layers.copyPath(path), { recursive: true }));
    for (const name of this.list(path).keys()) this.#prepareMove(childOf(path, name), childOf(to, name));
  }

  /** Runs `action`, and then records the original that showed at `path` until now. */
  #replace(path: string, action: () => void): void {
    const layers = this.#layers;
    const [copy, original] = [layers.copy(path), layers.original(path)];
    // If the user made this file after the script made its own, record nothing, so that it stays a conflict.
    const showed = !copy || (copy.stats.isDirectory() && original?.stats.isDirectory());
    const base = showed && !layers.isReplaced(path) ? fingerprint(original) : undefined;
    action();
    if (base) layers.record(path, base);
  }

  /** Removes a copy that was never changed, which would hide later edits on the host. SQLite opens for writing even to read. */
  #dropIdleCopy(path: string): void {
    const layers = this.#layers;
    const drop = (): void => {
      const copy = layers.copy(path);
      if (!copy?.stats.isFile() || layers.locks.isOpen(copy)) return;
      if (fingerprint(copy) !== layers.base(path)) return;
      layers.forget(path);
      unlinkSync(copy.hostPath);
    };
    try {
      if (layers.isReplaced(path)) layers.locks.review(drop);
    } catch {
      // Another process has the lock. The copy equals the original, so the next review drops it.
    }
  }
}

function childrenOf(info: FileInfo | undefined): Map<string, FileKind> {
  return info?.stats.isDirectory() ? listFolder(info.hostPath) : new Map();
}
