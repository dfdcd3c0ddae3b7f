import { realpathSync, statSync } from "node:fs";
import { causedBy, CodemodeError } from "../../core/errors.ts";
import { errnoOf } from "../../platform/errors.ts";
import type { EntrypointTool } from "../../core/settings.ts";

export const NET_CAPABILITY = {
  name: 'the tool\'s "net" capability',
  closed: "This tool has no network access",
};

export interface Entrypoint extends Omit<EntrypointTool, "entrypoint"> {
  /** The tool's name. */
  name: string;
  file: string;
  /** The function or export. */
  target: string;
}

export function entrypointOf(name: string, { entrypoint, ...rest }: EntrypointTool): Entrypoint {
  const colon = entrypoint.lastIndexOf(":");
  return { ...rest, name, file: entrypoint.slice(0, colon), target: entrypoint.slice(colon + 1) };
}

/** The module's real path, with links resolved. */
export function moduleOf({ file }: Entrypoint): string {
  let path: string;
  try {
    path = realpathSync.native(file);
  } catch (error) {
    const reason = errnoOf(error) === "ENOENT" ? "does not exist" : `cannot be read (${errnoOf(error)})`;
    throw causedBy(error, "config", `${file} ${reason}. Correct the path in its entrypoint.`);
  }
  if (statSync(path).isFile() && /\.(py|m?[jt]s)$/.test(path)) return path;
  throw new CodemodeError("config", `${file} is not a module. Name a .py, .ts, .mts, .js or .mjs file.`);
}
