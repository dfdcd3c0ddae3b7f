// Look-ups for which a path that is missing or unreadable is an ordinary answer, not an error.
import { readdirSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";

export const listFolder = (folder: string): string[] => attempt(() => readdirSync(folder)) ?? [];
export const realPathOf = (path: string): string | undefined => attempt(() => realpathSync(path));
export const statsOf = (path: string): Stats | undefined =>
  attempt(() => statSync(path, { throwIfNoEntry: false }));

function attempt<T>(lookUp: () => T): T | undefined {
  try {
    return lookUp();
  } catch {
    return undefined;
  }
}

/** Links in one path, as on Linux. */
export const MAX_LINKS = 40;

/** `realpath`, also for a path that does not exist yet and for a link that dangles. */
export function realLocation(path: string, linksLeft = MAX_LINKS): string {
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path) return path;
  }
  const folder = realLocation(dirname(path), linksLeft);
  const location = join(folder, basename(path));
  try {
    return linksLeft > 0 ? realLocation(resolve(folder, readlinkSync(location)), linksLeft - 1) : location;
  } catch {
    return location;
  }
}
