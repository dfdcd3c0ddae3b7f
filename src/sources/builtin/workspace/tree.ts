import { posix } from "node:path";
import { CodemodeError } from "../../../core/errors.ts";
import { type FileKind, WORKSPACE_FOLDER } from "../../../core/files.ts";
import type { WorkspaceView } from "../../../core/workspace.ts";

/** Also lists `/` and `/mnt`, which hold mounts but are none. */
export function listFolder(view: WorkspaceView, path: string): [string, FileKind][] {
  const names = mountsBelow(view, path);
  return names.length > 0 ? names.map((name) => [name, "folder"]) : view.files.list(path);
}

export function isFolder(view: WorkspaceView, path: string): boolean {
  return mountsBelow(view, path).length > 0 || view.files.stat(path).kind === "folder";
}

/** Everything below `top`, by its path from there. It enters no link, no `.git` and no unreadable folder. */
export function* walk(view: WorkspaceView, top: string, folder = ""): Generator<[string, FileKind]> {
  for (const [name, kind] of unlessUnreadable(() => listFolder(view, posix.join(top, folder))) ?? []) {
    const path = posix.join(folder, name);
    yield [path, kind];
    if (kind === "folder" && name !== ".git") yield* walk(view, top, path);
  }
}

/** macOS stores "é" as "e" and an accent. Each name that is missing as written gives way to such a twin, if it has one. */
export function asStored(view: WorkspaceView, path: string): string {
  if (path.normalize("NFC") === path.normalize("NFD") || exists(view, path)) return path;
  const [folder, name] = [asStored(view, posix.dirname(path)), posix.basename(path)];
  const names = unlessUnreadable(() => listFolder(view, folder))?.map(([each]) => each) ?? [];
  const twin = names.includes(name) ? name : names.find((each) => each.normalize() === name.normalize());
  return posix.join(folder, twin ?? name);
}

export function exists(view: WorkspaceView, path: string): boolean {
  return unlessUnreadable(() => isFolder(view, path)) !== undefined;
}

export function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof CodemodeError && error.code === "os") return undefined;
    throw error;
  }
}

function mountsBelow({ folders }: WorkspaceView, path: string): string[] {
  const prefix = posix.join(posix.resolve(WORKSPACE_FOLDER, path), "/");
  const below = folders.filter((folder) => folder.startsWith(prefix));
  return [...new Set(below.map((folder) => folder.slice(prefix.length).replace(/\/.*/s, "")))].toSorted();
}
