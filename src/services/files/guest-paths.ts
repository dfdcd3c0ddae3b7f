import { posix } from "node:path";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { WORKSPACE_FOLDER } from "../../core/files.ts";
import { osError, refusal } from "./errors.ts";

/** What Windows reads as a separator, a stream, a device or another name for a file. */
const WINDOWS_ALIAS = /[\\:<>"|?*]|[. ]$|~\d|^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)/i;

/** An absolute path with no `.` or `..` in it. */
export function normalize(path: string): string {
  return posix.resolve(WORKSPACE_FOLDER, path);
}

export function checkNames(absolutePath: string, platform = process.platform): void {
  const names = absolutePath.split("/").slice(1);
  if (names.length > FIXED_LIMITS.pathDepth) throw osError("ENAMETOOLONG", absolutePath);
  const odd = names.find((name) => !isPlainName(name, platform));
  if (odd === undefined) return;
  const [part] = (platform === "win32" && WINDOWS_ALIAS.exec(odd)) || [];
  if (part === undefined) throw osError("EINVAL", absolutePath);
  const where = part === "." || part === " " ? "at the end of" : "in";
  throw refusal(
    "EINVAL",
    `${absolutePath}: Windows does not allow '${part}' ${where} a name. Choose another name.`,
  );
}

/** Whether the host's file system reads `name` as one ordinary name in a folder. */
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
