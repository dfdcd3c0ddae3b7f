import { lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { errnoOf } from "../core/errors.ts";

/** Links in one path, as on Linux. */
export const MAX_LINKS = 40;

/** What is at `path` itself, if anything. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (errnoOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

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

/** Whether `path` is `folder` or lies in it. Both are normalised. */
export function isWithin(folder: string, path: string, separator: string = sep): boolean {
  return path === folder || path.startsWith(folder.endsWith(separator) ? folder : folder + separator);
}

/**
 * One spelling for all that some file system takes as the same path: any letter case, any Unicode
 * form, and with the invisible characters that macOS skips. Its separator is "/".
 */
export function fold(path: string): string {
  const slashed = sep === "/" ? path : path.replaceAll(sep, "/");
  if (/^[ -~]*$/.test(slashed)) return slashed.toLowerCase();
  const visible = slashed.replaceAll(/\p{Default_Ignorable_Code_Point}/gu, "");
  return visible.normalize("NFKD").toUpperCase().toLowerCase();
}
