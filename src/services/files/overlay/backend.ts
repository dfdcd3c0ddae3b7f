import { chmodSync, mkdirSync, renameSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { FileKind } from "../../../core/files.ts";
import { osError } from "../errors.ts";
import { childOf, parentOf } from "../guest-paths.ts";
import { type FileInfo, listFolder, removeOne, type WritableBackend } from "../backend.ts";
import { copyFileOrLink } from "./copy-file.ts";
import { fingerprint } from "./fingerprint.ts";
import type { Layers } from "./layers.ts";

const S_IWUSR = 0o200;

/** A host folder as it would be with the overlay's changes. The folder itself is only ever read. */
export function overlayBackend(layers: Layers): WritableBackend {
  const { below } = layers;

  function find(path: string): FileInfo | undefined {
    if (!layers.exists()) return layers.original(path);
    const copy = layers.copy(path);
    if (!copy) return layers.isReplaced(path) ? undefined : layers.original(path);
    // Python notices a new module by its folder's time, in whichever layer it appears.
    const original = copy.stats.isDirectory() ? layers.original(path) : undefined;
    return original?.stats.isDirectory() && original.stats.mtimeMs > copy.stats.mtimeMs ? original : copy;
  }

  function list(path: string): Map<string, FileKind> {
    const original = layers.original(path);
    const children = below && original?.stats.isDirectory() ? below.list(path) : childrenOf(original);
    for (const name of layers.replacedNames(path)) children.delete(name);
    return new Map([...children, ...childrenOf(layers.copy(path))]);
  }

  function write<T>(action: () => T): T {
    layers.create();
    return layers.locks.write(action);
  }

  function checkEmpty(path: string): void {
    if (find(path)?.stats.isDirectory() && list(path).size > 0) throw osError("ENOTEMPTY", path);
  }

  function makeParents(path: string): void {
    mkdirSync(layers.copyPath(parentOf(path)), { recursive: true });
  }

  function copyUp(path: string, content: "keep" | "drop"): void {
    makeParents(path);
    const original = layers.copy(path) ? undefined : find(path);
    if (!original) return;
    const make = (draft: string): void => {
      if (content === "keep") return copyFileOrLink(original, draft);
      writeFileSync(draft, "");
      chmodSync(draft, original.stats.mode & 0o777);
    };
    replace(path, () => layers.place(layers.copyPath(path), make));
  }

  /** Copies all of `path` into the overlay, so that one rename can move it, and records where each file goes. */
  function prepareMove(path: string, to: string): void {
    if (!find(path)?.stats.isDirectory()) {
      copyUp(path, "keep");
      return layers.recordMove(path, to);
    }
    replace(path, () => mkdirSync(layers.copyPath(path), { recursive: true }));
    for (const name of list(path).keys()) prepareMove(childOf(path, name), childOf(to, name));
  }

  /** Runs `action`, and then records the original that showed at `path` until now. */
  function replace(path: string, action: () => void): void {
    const [copy, original] = [layers.copy(path), layers.original(path)];
    // If the user made this file after the script made its own, record nothing, so that it stays a conflict.
    const showed = !copy || (copy.stats.isDirectory() && original?.stats.isDirectory());
    const base = showed && !layers.isReplaced(path) ? fingerprint(original) : undefined;
    action();
    if (base) layers.record(path, base);
  }

  /** Removes a copy that was never changed, which would hide later edits on the host. SQLite opens for writing even to read. */
  function dropIdleCopy(path: string): void {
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

  return {
    isOverlay: below?.isOverlay ?? true,
    realPath: (path) => join(layers.root, path),
    find,
    list,
    copyBytes(path: string): number {
      const info = layers.copy(path) ? undefined : find(path);
      return info?.stats.isFile() ? info.stats.size : 0;
    },
    edit<T>(path: string, content: "keep" | "drop", change: (hostPath: string) => T): T {
      // Refuse a write-protected file now. Its copy would fail to open too, but would already hide the original.
      if (((find(path)?.stats.mode ?? S_IWUSR) & S_IWUSR) === 0) throw osError("EACCES", path);
      return write(() => {
        copyUp(path, content);
        return change(layers.copyPath(path));
      });
    },
    hold(path: string, inode: bigint): (wasChanged: boolean) => void {
      const release = layers.locks.holdOpen(inode);
      return (wasChanged) => {
        release();
        if (!wasChanged) dropIdleCopy(path);
      };
    },
    remove(path: string): void {
      write(() => {
        checkEmpty(path);
        replace(path, () => {
          if (layers.copy(path)) removeOne(layers.copyPath(path));
        });
      });
    },
    rename(from: string, to: string): void {
      write(() => {
        checkEmpty(to);
        prepareMove(from, to);
        makeParents(to);
        replace(to, () => renameSync(layers.copyPath(from), layers.copyPath(to)));
      });
    },
  };
}

function childrenOf(info: FileInfo | undefined): Map<string, FileKind> {
  return info?.stats.isDirectory() ? listFolder(info.hostPath) : new Map();
}
