// Look-ups for which a path that is missing or unreadable is an ordinary answer, not an error.
import { readdirSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { attempt } from "./errors.ts";

export const listFolder = (folder: string): string[] => attempt(() => readdirSync(folder)) ?? [];
export const pathsIn = (folder: string): string[] => listFolder(folder).map((name) => join(folder, name));
export const realPathOf = (path: string): string | undefined => attempt(() => realpathSync(path));
export const statsOf = (path: string): Stats | undefined =>
  attempt(() => statSync(path, { throwIfNoEntry: false }));

/** Changes whenever the file does. */
export function stampOf(path: string): string {
  const stats = statsOf(path);
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "";
}

/** Links in one path, as on Linux. */
export const MAX_LINKS = 40;

/** `realpath`, also for a path that does not exist yet and for a link that dangles. */
export function realLocation(path: string, linksLeft = MAX_LINKS): string {
  const real = attempt(() => realpathSync.native(path));
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const folder = realLocation(dirname(path), linksLeft);
  const location = join(folder, basename(path));
  const target = linksLeft > 0 && attempt(() => readlinkSync(location));
  return target ? realLocation(resolve(folder, target), linksLeft - 1) : location;
}
