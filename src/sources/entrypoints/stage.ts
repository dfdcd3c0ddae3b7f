// A JavaScript tool opens files by itself, where the gateway cannot check them. So one that may write works on a
// private copy of the workspace. What it changed there is then written through the same guards as a script's writes.
import { closeSync, constants, lstatSync, openSync, readdirSync, readSync, realpathSync } from "node:fs";
import { copyFile, mkdir, rm, utimes } from "node:fs/promises";
import { join } from "node:path";
import { MB } from "../../core/limits.ts";
import type { Files } from "../../core/workspace.ts";
import { makeScratch, scratchPath } from "../../services/files/scratch.ts";

/** Files and folders by their path from the top, each folder before what it holds. */
type Survey = Map<string, { isFolder: boolean; bytes: number; stamp: string }>;

export class Stage {
  readonly path: string;
  #before: Survey = new Map();

  constructor() {
    const folder = scratchPath();
    makeScratch(folder);
    this.path = realpathSync.native(folder);
  }

  /** Copies `workspace`, without its links and the paths that `isLeftOut` names. */
  async fill(workspace: string, isLeftOut: (path: string) => boolean): Promise<void> {
    for (const [path, { isFolder }] of survey(workspace, isLeftOut)) {
      const [from, to] = [join(workspace, path), join(this.path, path)];
      await (isFolder ? mkdir(to) : copyFile(from, to, constants.COPYFILE_FICLONE));
      // With the file's own time on the copy, a later write shows even on a coarse clock.
      const { atime, mtime } = lstatSync(from);
      await utimes(to, atime, mtime);
    }
    this.#before = survey(this.path);
  }

  /** The size of the files that are new or have changed. */
  writtenBytes(): number {
    return this.#changed(survey(this.path)).reduce((sum, [, { bytes }]) => sum + bytes, 0);
  }

  /** Call it once the worker has ended. Removals come last, so that a refused rename keeps its source. */
  apply(files: Files): void {
    const now = survey(this.path);
    const gone = [...this.#before]
      .filter(([path, was]) => now.get(path)?.isFolder !== was.isFolder)
      .map(([path]) => path);
    const isInTheWay = (path: string): boolean =>
      gone.some((top) => now.has(top) && `${path}/`.startsWith(`${top}/`));
    for (const path of gone.filter(isInTheWay).toReversed()) files.remove(path);
    for (const [path, { isFolder }] of this.#changed(now)) {
      if (isFolder) files.makeFolders(path);
      else files.writePieces(path, piecesOf(join(this.path, path)));
    }
    for (const path of gone.filter((each) => !isInTheWay(each)).toReversed()) files.remove(path);
  }

  remove(): Promise<void> {
    return rm(this.path, { recursive: true, force: true });
  }

  #changed(now: Survey): [string, { isFolder: boolean; bytes: number }][] {
    return [...now].filter(([path, { stamp }]) => this.#before.get(path)?.stamp !== stamp);
  }
}

function survey(
  top: string,
  isLeftOut?: (path: string) => boolean,
  folder = "",
  found: Survey = new Map(),
): Survey {
  for (const name of readdirSync(join(top, folder))) {
    const path = folder ? `${folder}/${name}` : name;
    const stats = isLeftOut?.(path) ? undefined : lstatSync(join(top, path), { throwIfNoEntry: false });
    if (stats?.isFile()) {
      const { ino, size, mtimeMs, ctimeMs } = stats;
      found.set(path, { isFolder: false, bytes: size, stamp: [ino, size, mtimeMs, ctimeMs].join() });
    } else if (stats?.isDirectory()) {
      survey(top, isLeftOut, path, found.set(path, { isFolder: true, bytes: 0, stamp: "" }));
    }
  }
  return found;
}

function* piecesOf(file: string): Generator<Uint8Array> {
  const [descriptor, buffer] = [openSync(file, "r"), Buffer.allocUnsafe(MB)];
  try {
    for (let size = readSync(descriptor, buffer); size > 0; size = readSync(descriptor, buffer))
      yield buffer.subarray(0, size);
  } finally {
    closeSync(descriptor);
  }
}
