import { posix } from "node:path";
import { FIXED_LIMITS } from "../core/limits.ts";
import { WORKSPACE_FOLDER } from "../core/files.ts";
import { osError } from "./errors.ts";

/** What Windows reads as a separator, a stream, a device or another name for a file. */
const WINDOWS_ALIAS = /[\\:]|[. ]$|~\d|^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)/i;

/** An absolute path with no `.` or `..` in it. */
export function normalize(path: string): string {
  return posix.resolve(WORKSPACE_FOLDER, path);
}

export function checkNames(absolutePath: string): void {
  const names = absolutePath.split("/").slice(1);
  if (names.length > FIXED_LIMITS.pathDepth) throw osError("ENAMETOOLONG", absolutePath);
  if (!names.every((name) => isPlainName(name))) throw osError("EINVAL", absolutePath);
}

/** Whether the host's file system takes `name` for just that one entry of a folder. */
export function isPlainName(name: string, platform = process.platform): boolean {
  if (name === "." || name === ".." || /[\0/]/.test(name)) return false;
  return platform !== "win32" || !WINDOWS_ALIAS.test(name);
}

// Inside a mount, a path is relative, and "" is the mount itself.

export function childOf(path: string, name: string): string {
  return path && name ? `${path}/${name}` : path || name;
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}
