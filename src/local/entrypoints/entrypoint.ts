import { realpathSync, statSync } from "node:fs";
import { CodemodeError, errnoOf, messageOf } from "../../core/errors.ts";
import type { EntrypointTool } from "../../core/settings.ts";
import { parseRules, type Rule } from "../../network/access.ts";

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

export function checkHosts({ file, capabilities: { net } }: Entrypoint): void {
  let rules: Rule[];
  try {
    rules = parseRules(net);
  } catch (error) {
    throw new CodemodeError("config", messageOf(error).replace('"allowNet"', 'Its "net" capability'));
  }
  // Deno has no wildcard for one port, and what it is told to keep closed stays closed to a listed host too.
  const narrowsAny = rules.some(({ host, port }) => host === "*" && (port !== undefined || rules.length > 1));
  if (narrowsAny && !file.endsWith(".py")) {
    throw new CodemodeError(
      "config",
      'A JavaScript tool cannot have "*" with a port or beside other hosts. Set its "net" capability to true, or list each host.',
    );
  }
}
