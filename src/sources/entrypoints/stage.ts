// A JavaScript tool opens files by itself, where the gateway cannot check them. So one that may write works on a
// private copy of the workspace. What it changed there is then written through the same guards as a script's writes.
import { closeSync, constants, lstatSync, openSync, readdirSync, readSync, realpathSync } from "node:fs";
import { copyFile, mkdir, rm, utimes } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Config } from "../../core/config.ts";
import { limitError } from "../../core/errors.ts";
import { MB } from "../../core/limits.ts";
import type { Files } from "../../core/workspace.ts";
import { attempt } from "../../platform/errors.ts";
import { infoAt } from "../../services/files/backend.ts";
import { makeScratch, scratchPath } from "../../services/files/scratch.ts";
import { sealedFilesOf, sealOf } from "../../services/files/sealed.ts";
import type { Worker } from "./entrypoint.ts";
import { hiddenFolders } from "./grants.ts";

const QUOTA_CHECK_MS = 250;

/** Files and folders by their path from the top, each folder before what it holds. */
type Survey = Map<string, { isFolder: boolean; bytes: number; stamp: string }>;

/** Makes an empty folder for the copy, and gives its real path. */
export function makeStage(): string {
  const folder = scratchPath();
  makeScratch(folder);
  return realpathSync.native(folder);
}

export async function removeStage(stage: string | undefined): Promise<void> {
  if (stage) await rm(stage, { recursive: true, force: true });
}

/** `worker`, working on a copy of its workspace. The copy has no links, no `.git`, no hidden folder and no sealed file. */
export async function onStage(worker: Worker, stage: string, files: Files, config: Config): Promise<Worker> {
  const { sandbox, workspace } = worker;
  const { maxDiskWrite } = config.settings;
  const hidden = hiddenFolders(config);
  const isSealed = sealOf(sealedFilesOf(config));
  const isLeftOut = (path: string): boolean => {
    const hostPath = join(workspace, path);
    const info = infoAt(hostPath);
    return !info || basename(path) === ".git" || hidden.includes(hostPath) || isSealed(hostPath, info);
  };
  for (const [path, { isFolder }] of survey(workspace, isLeftOut)) {
    const [from, to] = [join(workspace, path), join(stage, path)];
    await (isFolder ? mkdir(to) : copyFile(from, to, constants.COPYFILE_FICLONE));
    // With the file's own time on the copy, a later write shows even on a coarse clock.
    const { atime, mtime } = lstatSync(from);
    await utimes(to, atime, mtime);
  }
  const before = survey(stage);
  const isOverQuota = (): boolean =>
    [...changed(before, survey(stage)).values()].reduce((sum, { bytes }) => sum + bytes, 0) >
    maxDiskWrite * MB;
  // A survey can fail while the tool moves its files. The next one, or the last, counts them.
  const watch = setInterval(() => attempt(isOverQuota) && void sandbox.close(), QUOTA_CHECK_MS).unref();
  return {
    ...worker,
    workspace: stage,
    async finish(end) {
      clearInterval(watch);
      await sandbox.close();
      try {
        const what = `It tried to write more than ${maxDiskWrite} MB, so nothing was kept`;
        if (isOverQuota()) throw limitError("maxDiskWrite", what);
        apply(stage, before, files);
      } finally {
        await removeStage(stage);
      }
      // A path that the tool returns must lead to the real workspace.
      const inJson = (path: string): string => JSON.stringify(path).slice(1, -1);
      if (end?.value) end.value.text = end.value.text.replaceAll(inJson(stage), () => inJson(workspace));
    },
  };
}

/** Call it once the worker has ended. Removals come last, so that a refused rename keeps its source. */
function apply(stage: string, before: Survey, files: Files): void {
  const now = survey(stage);
  const gone = [...before]
    .filter(([path, was]) => now.get(path)?.isFolder !== was.isFolder)
    .map(([path]) => path);
  const isInTheWay = (path: string): boolean =>
    gone.some((top) => now.has(top) && `${path}/`.startsWith(`${top}/`));
  for (const path of gone.filter(isInTheWay).toReversed()) files.remove(path);
  for (const [path, { isFolder }] of changed(before, now)) {
    if (isFolder) files.makeFolders(path);
    else files.writePieces(path, piecesOf(join(stage, path)));
  }
  for (const path of gone.filter((each) => !isInTheWay(each)).toReversed()) files.remove(path);
}

function changed(before: Survey, now: Survey): Survey {
  return new Map([...now].filter(([path, { stamp }]) => before.get(path)?.stamp !== stamp));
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
