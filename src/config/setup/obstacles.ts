import { CodemodeError } from "../../core/errors.ts";
import type { Json } from "../../core/json.ts";
import type { Entry } from "../content.ts";
import { objectAt, stringsAt, valueAt } from "../document.ts";
import { Findings } from "../findings.ts";
import { isTracked } from "../git.ts";
import { claudeCode, claudeCodeSettings } from "../hosts/claude-code.ts";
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
    if (error instanceof CodemodeError) return error.message.replace(/\.$/, "");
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
  if (place.host === claudeCode && (await hasPermissionRule(entry.name, place.workspace))) {
    return "Claude Code has deny or ask rules for its tools, which would no longer apply";
  }
  return undefined;
}

/** The variables that an entry takes from the host's environment. */
export function hostVariablesIn(entry: Json): string[] {
  return referencesIn(entry).flatMap(
    (reference) => /^(?:env:(\w+)|([A-Z_][A-Z\d_]*))(?::-|$)/.exec(reference)?.slice(1).join("") ?? [],
  );
}

/** As in `mcp-remote --header Authorization:${AUTH}`, which expands it to the same. */
function isOwnVariable(name: string, entry: Json): boolean {
  return Object.hasOwn(objectAt(entry, ["env"]), name);
}

async function hasPermissionRule(server: string, workspace: string): Promise<boolean> {
  const prefix = `mcp__${server.replaceAll(/[^\w-]/g, "_")}`;
  return (await claudeCodeSettings(workspace))
    .flatMap((settings) => ["deny", "ask"].flatMap((list) => stringsAt(settings, ["permissions", list])))
    .some((rule) => rule === prefix || rule.startsWith(`${prefix}__`));
}
