import { CodemodeError } from "../../core/errors.ts";
import type { Json } from "../../platform/json.ts";
import type { Entry } from "../content.ts";
import { objectAt, stringsAt, valueAt } from "../document.ts";
import { Findings } from "../findings.ts";
import { isTracked } from "../../state/git.ts";
import { uncarriedRule } from "../hosts/restrictions.ts";
import { HOSTS } from "../hosts/table.ts";
import { isUserLevel, type Place } from "../places.ts";
import { serverOf } from "../servers/server.ts";
import { referencesIn } from "../variables.ts";

/** Why an entry would not work behind the gateway as it works in its host, or nothing where it would. */
export async function obstacleTo(entry: Entry, place: Place): Promise<string | undefined> {
  if (place.origin === "project" && (await isTracked(place.path))) {
    return "git tracks this file, and others could not start an entry made for this machine";
  }
  try {
    const { folder, workspace } = place;
    if (!serverOf(entry, { folder, workspace, findings: new Findings() })) return "it is switched off";
  } catch (error) {
    if (error instanceof CodemodeError) return error.message;
    throw error;
  }
  if (valueAt(entry.value, ["dev"]) !== undefined) return "it uses VS Code's development mode";
  if (isUserLevel(place) && referencesIn(entry.value).some((name) => name.startsWith("workspace"))) {
    return "it depends on the workspace that the host has open";
  }
  if (
    place.host === HOSTS["claude-desktop"] &&
    referencesIn(entry.value).some((name) => !isOwnVariable(name, entry.value))
  ) {
    return "Claude Desktop passes its ${...} on as text, and codemode would expand it";
  }
  return place.host && uncarriedRule(place.host, entry.name, place.workspace);
}

/** The variables that an entry takes from the host's environment. */
export function hostVariablesIn(entry: Json): string[] {
  const expanded = JSON.stringify(entry).matchAll(/\{env:(\w+)(?::-|\})|\$\{?([A-Z_][A-Z\d_]*)\b/g);
  // Codex names variables where other hosts expand them.
  const named = [
    valueAt(entry, ["bearer_token_env_var"]),
    ...stringsAt(entry, ["env_vars"]),
    ...Object.values(objectAt(entry, ["env_http_headers"])),
  ];
  const all = [...Array.from(expanded, ([, prefixed, bare]) => prefixed ?? bare), ...named];
  return all.filter((name) => typeof name === "string");
}

/** Such a variable is no obstacle: `mcp-remote --header Authorization:${AUTH}` expands it to the same value. */
function isOwnVariable(name: string, entry: Json): boolean {
  return Object.hasOwn(objectAt(entry, ["env"]), name);
}
