// What a source offers is kept on disk, so that its tools are known before it is started, parsed or fetched.
import { readFileSync, rmSync, utimesSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { writeFileAtomic } from "../platform/atomic-file.ts";
import { listFolder, pathsIn, statsOf } from "../platform/disk.ts";
import { attempt, messageOf } from "../platform/errors.ts";
import { nameDigest, sha256 } from "../platform/digest.ts";
import { stringifyJson } from "../platform/json.ts";
import { grouped } from "../platform/maps.ts";
import { userFolders } from "../platform/paths.ts";
import { MB } from "../core/limits.ts";
import type { Log } from "../core/log.ts";

/** Each new token or release leaves a file behind. It goes once it is unused for this long, or the folder is full. */
const KEEP_MS = 30 * 24 * 60 * 60 * 1000;
const FOLDER_BYTES = 256 * MB;

/** One file in a folder of the cache, named for `key`. A source works without it, so no failure is an error. */
export class CacheFile {
  readonly #path: string;
  readonly #log: Log;

  /** With a `caller`, the file is theirs alone, and its name says so. */
  constructor(folder: string, key: unknown, log: Log, caller?: string) {
    const owner = caller === undefined ? "" : `${nameDigest(caller)}-`;
    this.#path = join(userFolders().cache, folder, `${owner}${sha256(stringifyJson(key))}.json`);
    this.#log = log;
  }

  /** Gives "" where there is none. */
  read(encoding: BufferEncoding = "utf8"): string {
    attempt(() => utimesSync(this.#path, new Date(), new Date()));
    return attempt(() => readFileSync(this.#path, encoding)) ?? "";
  }

  /** Without `text`, the file is removed. */
  write(text: string | undefined): void {
    try {
      if (text === undefined) return rmSync(this.#path, { force: true });
      writeFileAtomic(this.#path, text);
      prune(dirname(this.#path));
    } catch (error) {
      this.#log("debug", `Tools could not be cached: ${messageOf(error)}`);
    }
  }
}

/** Gives the function that finds the files which one caller has in these folders of the cache. */
export function callersCacheFiles(...folders: string[]): (caller: string) => string[] {
  const paths = folders.flatMap((name) => pathsIn(join(userFolders().cache, name)));
  const byOwner = grouped(paths.map((path) => [basename(path).split("-")[0], path]));
  return (caller) => byOwner.get(nameDigest(caller)) ?? [];
}

function prune(folder: string): void {
  const files = listFolder(folder).map((name) => {
    const { size = 0, mtimeMs = 0 } = statsOf(join(folder, name)) ?? {};
    return { name, size, mtimeMs };
  });
  let bytes = 0;
  for (const { name, size, mtimeMs } of files.toSorted((a, b) => b.mtimeMs - a.mtimeMs)) {
    bytes += size;
    if (bytes > FOLDER_BYTES || Date.now() - mtimeMs > KEEP_MS) rmSync(join(folder, name), { force: true });
  }
}
