// Deno refuses a file by its path and follows links. So a JavaScript worker is denied every name of a sealed file.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../../core/config.ts";
import { realLocation, statsOf } from "../../platform/disk.ts";
import { attempt } from "../../platform/errors.ts";
import { entryOf, remembered } from "../../platform/maps.ts";
import { infoAt, listFolder } from "../../services/files/backend.ts";
import { isWithin } from "../../services/files/host-paths.ts";
import { isSameFile } from "../../services/files/protection.ts";
import { sealedFilesOf } from "../../services/files/sealed.ts";

const NOT_SEARCHED = new Set([".git", "node_modules"]);

/** By folder. A script cannot make a link or move one of these, so one search lasts as long as its config. */
const searchesOf = remembered((_config: Config) => new Map<string, string[]>());

/** The sealed files in the real `folders`, and the links there that lead to one or to a folder above one. */
export function sealedNamesIn(folders: string[], config: Config): string[] {
  const files = sealedFilesOf(config)
    .filter(existsSync)
    .map((file) => realLocation(file));
  const inside = files.filter((file) => folders.some((folder) => isWithin(folder, file)));
  const hardLinked = files.filter((file) => (statsOf(file)?.nlink ?? 1) > 1);
  if (inside.length + hardLinked.length === 0) return [];

  function* linksIn(folder: string): Generator<string> {
    for (const [name, kind] of attempt(() => listFolder(folder)) ?? []) {
      const path = join(folder, name);
      if (NOT_SEARCHED.has(name)) continue;
      if (kind === "folder") yield* linksIn(path);
      else if ((kind === "link" && leadsToOne(path)) || isHardLink(path)) yield path;
    }
  }
  const leadsToOne = (path: string): boolean => files.some((file) => isWithin(realLocation(path), file));
  const isHardLink = (path: string): boolean => {
    const info = hardLinked.length > 0 ? infoAt(realLocation(path)) : undefined;
    return info !== undefined && hardLinked.some((file) => isSameFile(file, info));
  };
  const links = folders.flatMap((folder) => entryOf(searchesOf(config), folder, () => [...linksIn(folder)]));
  return [...new Set([...inside, ...links])];
}
