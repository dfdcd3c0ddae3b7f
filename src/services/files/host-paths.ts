import { sep } from "node:path";

/** Whether `path` is `folder` or lies in it. Both are normalised. */
export function isWithin(folder: string, path: string, separator: string = sep): boolean {
  return path === folder || path.startsWith(folder.endsWith(separator) ? folder : folder + separator);
}

/**
 * Gives the same text for two paths that some file system treats as one. It ignores letter case, the
 * Unicode form, and the invisible characters that macOS skips. The result's separator is "/".
 */
export function fold(path: string): string {
  const slashed = sep === "/" ? path : path.replaceAll(sep, "/");
  if (/^[ -~]*$/.test(slashed)) return slashed.toLowerCase();
  const visible = slashed.replaceAll(/\p{Default_Ignorable_Code_Point}/gu, "");
  return visible.normalize("NFKD").toUpperCase().toLowerCase();
}
