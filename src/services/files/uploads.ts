import { realpath, rm, writeFile } from "node:fs/promises";
import { basename, join, parse, resolve } from "node:path";
import { realLocation } from "../../platform/disk.ts";
import { causedBy, usageError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { FileKind } from "../../core/files.ts";
import { isPlainName } from "./guest-paths.ts";
import { makeScratch, scratchPath } from "./scratch.ts";
import { type FileInfo, infoAt, kindOf, listFolder, type Backend } from "./backend.ts";

/** `/mnt/files`: host files from anywhere, side by side. A later upload replaces one of the same name. */
export class Uploads implements Backend {
  /** Holds what was uploaded as content. */
  readonly #root = realLocation(scratchPath());
  readonly #hostPaths = new Map<string, string>();

  constructor(hostPaths: string[]) {
    this.#serve(hostPaths);
  }

  /** Gives their names. The argument is checked here, since a caller in plain JavaScript can pass anything. */
  async add(files: string[] | Record<string, string | Uint8Array>): Promise<string[]> {
    if (Array.isArray(files)) {
      if (files.every((path) => typeof path === "string")) return this.#addFiles(files);
    } else if (Object.prototype.toString.call(files) === "[object Object]") {
      if (Object.values(files).every(isContent)) return this.#addContents(files);
    }
    throw usageError(
      'Cannot upload that. Pass a list of paths, ["a.csv"], or text or bytes by name, { "a.csv": content }.',
    );
  }

  async #addFiles(hostPaths: string[]): Promise<string[]> {
    for (const path of hostPaths) {
      await realpath(path).catch((error: unknown) => {
        throw causedBy(error, "usage", `Cannot upload ${path}: ${messageOf(error)}. Check the path.`);
      });
    }
    return this.#serve(hostPaths.map((path) => resolve(path)));
  }

  async #addContents(contents: Record<string, string | Uint8Array>): Promise<string[]> {
    const names = Object.keys(contents);
    const wrong = names.find((name) => name === "" || !isPlainName(name));
    if (wrong !== undefined) {
      throw usageError(`Cannot upload "${wrong}": give a file's name, with no folder.`);
    }
    makeScratch(this.#root);
    for (const [name, content] of Object.entries(contents)) {
      await writeFile(join(this.#root, name), content);
      this.#hostPaths.set(name, join(this.#root, name));
    }
    return names;
  }

  realPath(path: string): string {
    const [name = "", ...rest] = path.split("/");
    return join(this.#hostPaths.get(name) ?? join(this.#root, name), ...rest);
  }

  find(path: string): FileInfo | undefined {
    return infoAt(this.realPath(path));
  }

  list(path: string): Map<string, FileKind> {
    if (path) return listFolder(this.realPath(path));
    const kinds = new Map<string, FileKind>();
    for (const name of this.#hostPaths.keys()) {
      const info = this.find(name);
      if (info) kinds.set(name, kindOf(info.stats));
    }
    return kinds;
  }

  async close(): Promise<void> {
    await rm(this.#root, { recursive: true, force: true });
  }

  /** Gives each file's name. Files that are given together and share a name are numbered. */
  #serve(hostPaths: string[]): string[] {
    const names = new Set<string>();
    for (const path of hostPaths) {
      const { name: stem, ext } = parse(path);
      let name = basename(path);
      for (let number = 2; names.has(name); number++) name = `${stem}-${number}${ext}`;
      names.add(name);
      this.#hostPaths.set(name, realLocation(path));
    }
    return [...names];
  }
}

function isContent(value: unknown): boolean {
  return typeof value === "string" || value instanceof Uint8Array;
}
