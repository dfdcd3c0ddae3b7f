// Finds the files of saved scripts. Nothing here reads one.
import { lstatSync } from "node:fs";
import { basename, join } from "node:path";
import type { ScriptPlace, ScriptPlaces } from "../../core/config.ts";
import { listFolder, statsOf } from "../../platform/disk.ts";
import { userFolders } from "../../platform/paths.ts";
import { sha256 } from "../../platform/digest.ts";

export interface ScriptFile {
  name: string;
  path: string;
  place: ScriptPlace;
  /** Changes whenever the file does. */
  stamp: string;
  isRegular: boolean;
}

/** A named caller saves to a folder of their own, and sees the operator's scripts too. */
export function placesOf(scripts: ScriptPlaces, caller: string | undefined): ScriptPlaces {
  if (caller === undefined || scripts.places.length === 0) return scripts;
  const saveTo = { path: scriptFolderOf(caller), needsTrust: "never" } as const;
  return { places: [...scripts.places, saveTo], saveTo };
}

export function scriptFolderOf(caller: string): string {
  return join(userFolders().state, "scripts", sha256(caller).slice(0, 32));
}

/** Where two places have a script of one name, the first has it. */
export function scriptFiles(places: ScriptPlace[]): ScriptFile[] {
  const found = new Map<string, ScriptFile>();
  for (const place of places) {
    for (const path of pathsIn(place.path)) {
      const name = basename(path, ".py");
      const stats = found.has(name) ? undefined : lstatSync(path, { throwIfNoEntry: false });
      if (!stats || stats.isDirectory()) continue;
      const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
      found.set(name, { name, path, place, stamp, isRegular: stats.isFile() });
    }
  }
  return [...found.values()];
}

function pathsIn(place: string): string[] {
  const stats = statsOf(place);
  if (!stats?.isDirectory()) return stats ? [place] : [];
  const names = listFolder(place).filter((name) => /^[^._].*\.py$/.test(name));
  return names.sort().map((name) => join(place, name));
}
