import { lstatSync, mkdirSync, renameSync, rmdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { realLocation } from "../../platform/disk.ts";
import type { FileKind } from "../../core/files.ts";
import { type FileInfo, infoAt, listFolder, type WritableBackend } from "./backend.ts";

/** A host folder, changed in place. Until the first write makes it, a missing one lists as empty. */
export class FolderBackend implements WritableBackend {
  readonly isOverlay = false;
  readonly #root: string;
  readonly #rootMode: number | undefined;

  constructor(root: string, rootMode?: number) {
    this.#root = realLocation(root);
    this.#rootMode = rootMode;
  }

  realPath(path: string): string {
    return join(this.#root, path);
  }

  find(path: string): FileInfo | undefined {
    return infoAt(this.realPath(path));
  }

  list(path: string): Map<string, FileKind> {
    return this.find(path) ? listFolder(this.realPath(path)) : new Map();
  }

  copyBytes(): number {
    return 0;
  }

  edit<T>(path: string, _content: unknown, change: (hostPath: string) => T): T {
    this.makeRoot();
    return change(this.realPath(path));
  }

  remove(path: string): void {
    removeOne(this.realPath(path));
  }

  rename(from: string, to: string): void {
    renameSync(this.realPath(from), this.realPath(to));
  }

  makeRoot(): string {
    if (!infoAt(this.#root)) mkdirSync(this.#root, { recursive: true, mode: this.#rootMode });
    return this.#root;
  }
}

/** Removes a file, a link or an empty folder. */
export function removeOne(hostPath: string): void {
  if (lstatSync(hostPath).isDirectory()) rmdirSync(hostPath);
  else unlinkSync(hostPath);
}
