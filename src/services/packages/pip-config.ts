// Finds the user's indexes where pip would, without needing pip or Python on the machine.
import { existsSync, readFileSync } from "node:fs";
import { devNull, homedir } from "node:os";
import { join } from "node:path";
import { decode } from "../../platform/decode.ts";
import { attempt } from "../../platform/errors.ts";

/** micropip's word for the index that it uses by default. */
export const DEFAULT_INDEX = "PYPI";

/**
 * Indexes in the order in which they are asked. The first that has a package is the only one used for
 * it, and extra indexes come first, so a public package cannot stand in for a private one.
 */
export function pipIndexes(env = process.env, files = pipFiles(env)): string[] {
  const entries = new Map(files.flatMap(readEntries));
  const option = (name: string): string | undefined =>
    env[`PIP_${name.toUpperCase().replaceAll("-", "_")}`] ||
    entries.get(`install.${name}`) ||
    entries.get(`global.${name}`);
  if (/^(1|y|yes|t|true|on)$/i.test(option("no-index") ?? "")) return [];
  return [...(option("extra-index-url")?.match(/\S+/g) ?? []), option("index-url")?.trim() ?? DEFAULT_INDEX];
}

/** pip's config files. Later ones win. */
export function pipFiles(env: NodeJS.ProcessEnv, platform = process.platform, home = homedir()): string[] {
  const { PIP_CONFIG_FILE: chosen, VIRTUAL_ENV: venv } = env;
  if (chosen === devNull) return [];
  const { system, user } = pipFolders(env, platform, home);
  const folders = [...system, ...(chosen && existsSync(chosen) ? [] : user), ...(venv ? [venv] : [])];
  const files = folders.map((folder) => join(folder, platform === "win32" ? "pip.ini" : "pip.conf"));
  return chosen ? [...files, chosen] : files;
}

function pipFolders(
  env: NodeJS.ProcessEnv,
  platform: string,
  home: string,
): Record<"system" | "user", string[]> {
  if (platform === "win32") {
    const roaming = env.APPDATA ?? join(home, "AppData", "Roaming");
    return {
      system: [join(env.ProgramData ?? "C:\\ProgramData", "pip")],
      user: [join(home, "pip"), join(roaming, "pip")],
    };
  }
  const user = [join(home, ".pip"), join(env.XDG_CONFIG_HOME || join(home, ".config"), "pip")];
  if (platform === "darwin") {
    const support = "/Library/Application Support/pip";
    return { system: [support], user: [...user, join(home, support)] };
  }
  const shared = (env.XDG_CONFIG_DIRS || "/etc/xdg").split(":").map((folder) => join(folder, "pip"));
  return { system: [...shared, "/etc"], user };
}

/** `section.key` and value. A line indented past its key goes on with that key's value. */
function readEntries(file: string): [string, string][] {
  const entries: [string, string][] = [];
  let section = "";
  let keyIndent = Infinity;
  // As in pip, a file that cannot be read counts as empty.
  const content = attempt(() => decode(readFileSync(file), undefined, { fatal: false }).text) ?? "";
  for (const line of content.split(/\r\n?|\n/)) {
    const text = line.trim();
    if (/^([#;]|$)/.test(text)) continue;
    const indent = line.search(/\S/);
    const last = entries.at(-1);
    const [, heading, key, value = ""] = /^(?:\[(.+)\]|(?:--)?([\w-]+)\s*[=:]\s*(.*))/.exec(text) ?? [];
    if (last && indent > keyIndent) {
      last[1] += ` ${text}`;
    } else if (heading) {
      [section, keyIndent] = [heading, Infinity];
    } else if (key) {
      entries.push([`${section}.${key.toLowerCase().replaceAll("_", "-")}`, value]);
      keyIndent = indent;
    }
  }
  return entries;
}
