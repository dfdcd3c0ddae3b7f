import { realpathSync, statSync } from "node:fs";
import { CodemodeError, errnoOf, messageOf } from "../../core/errors.ts";
import type { EntrypointTool } from "../../core/settings.ts";
import { parseRules } from "../../network/access.ts";

export interface Entrypoint extends Omit<EntrypointTool, "entrypoint"> {
  /** The tool's. */
  name: string;
  file: string;
  /** The function or export. */
  target: string;
}

export interface Module {
  /** Through no link. A worker can read the folder that this is in. */
  path: string;
  language: "python" | "javascript";
}

export function entrypointOf(name: string, { entrypoint, ...rest }: EntrypointTool): Entrypoint {
  const colon = entrypoint.lastIndexOf(":");
  return { ...rest, name, file: entrypoint.slice(0, colon), target: entrypoint.slice(colon + 1) };
}

export function moduleOf({ file }: Entrypoint): Module {
  let path: string;
  try {
    path = realpathSync.native(file);
  } catch (error) {
    const cause = errnoOf(error) === "ENOENT" ? "does not exist" : `cannot be read (${errnoOf(error)})`;
    throw new CodemodeError("config", `${file} ${cause}. Correct the path in its entrypoint.`);
  }
  if (statSync(path).isFile()) {
    if (path.endsWith(".py")) return { path, language: "python" };
    if (/\.m?[jt]s$/.test(path)) return { path, language: "javascript" };
  }
  throw new CodemodeError("config", `${file} is not a module. Name a .py, .ts, .mts, .js or .mjs file.`);
}

/** Changes when the file does. */
export function stampOf(file: string): string {
  try {
    const { ino, size, mtimeMs } = statSync(file);
    return `${ino} ${size} ${mtimeMs}`;
  } catch {
    return "";
  }
}

export function checkHosts({ capabilities }: Entrypoint): void {
  try {
    parseRules(capabilities.net);
  } catch (error) {
    throw new CodemodeError("config", messageOf(error).replace('"allowNet"', 'Its "net" capability'));
  }
}
