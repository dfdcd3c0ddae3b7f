import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { realLocation } from "../../platform/disk.ts";
import { infoAt, listFolder, removeOne, type WritableBackend } from "./backend.ts";

/** A host folder, changed in place. Until the first write makes it, a missing one lists as empty. */
export function folderBackend(folder: string, rootMode?: number): WritableBackend & { makeRoot(): string } {
  const root = realLocation(folder);
  const realPath = (path: string): string => join(root, path);

  function makeRoot(): string {
    if (!infoAt(root)) mkdirSync(root, { recursive: true, mode: rootMode });
    return root;
  }

  return {
    isOverlay: false,
    realPath,
    makeRoot,
    find: (path) => infoAt(realPath(path)),
    list: (path) => (infoAt(realPath(path)) ? listFolder(realPath(path)) : new Map()),
    copyBytes: () => 0,
    edit: (path, _content, change) => change(join(makeRoot(), path)),
    remove: (path) => removeOne(realPath(path)),
    rename: (from, to) => renameSync(realPath(from), realPath(to)),
  };
}
