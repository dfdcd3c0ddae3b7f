import { readFileSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { writeFileAtomic } from "../../platform/atomic-file.ts";
import { configError } from "../../core/errors.ts";
import { type Json, type JsonObject, listOf } from "../../platform/json.ts";
import { distFile, packageRoot, userFolders } from "../../platform/paths.ts";
import { realPathOf } from "../../platform/disk.ts";
import { objectAt, stringsAt } from "../document.ts";
import { forwardingOf, isReferenceTo } from "../environment/forwarding.ts";
import { listedVariables } from "../servers/transport.ts";
import { isUserLevel, type Place } from "../places.ts";
import { type HostName, hostNamed } from "../hosts/table.ts";
import { displayVariables } from "./browser.ts";

/** They decide where the gateway finds the moved servers, and a host may not pass them on. */
const FOLDER_VARIABLES = ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"];

export interface EntryRequest {
  host: HostName;
  place: Place;
  /** Variables of the host's that the moved servers refer to. */
  variables: string[];
  /** An entry that starts codemode already. Its flags and variables are kept. */
  earlier?: JsonObject;
}

/** The one entry that `init` leaves in a host's file. */
export function gatewayEntry(
  { host, place, variables, earlier }: EntryRequest,
  platform = process.platform,
): JsonObject {
  const serve = ["serve", ...flagsFor(host, place, earlier)];
  const isWindows = platform === "win32";
  const main = distFile("cli/main.js");
  // Claude Code reads a project's file under any config folder, but its own file under only one.
  const pinned = host === "claude-code" && place.origin === "user" ? ["CLAUDE_CONFIG_DIR"] : [];
  const folders = [...FOLDER_VARIABLES, ...pinned]
    .map((name) => [name, process.env[name]])
    .filter(([, value]) => value);
  // On Windows a host has the user's PATH, and Node is upgraded in place.
  const [command, ...args] = [...(isWindows ? [stableNode(), main] : ["/bin/sh", launcherPath()]), ...serve];
  const env = {
    ...Object.fromEntries(folders),
    ...displayVariables(host),
    ...keptVariables(host, variables, earlier),
    ...forwardingOf(host, variables),
    ...(isWindows
      ? {}
      : { CODEMODE_NODE: stableNode(), CODEMODE_MAIN: main, CODEMODE_PATH: searchPath().join(delimiter) }),
  };
  if (host === "opencode")
    return {
      ...hostNamed(host).gatewayKeys,
      ...earlier,
      type: "local",
      command: [command!, ...args],
      environment: env,
    };

  return {
    ...hostNamed(host).gatewayKeys,
    ...earlier,
    ...(host === "vscode" || host === "claude-code" ? { type: "stdio" } : {}),
    command: command!,
    args,
    // Without CODEX_HOME, the gateway would look for Codex's rules in the wrong folder.
    ...(host === "codex" && { env_vars: withListed(earlier, ["CODEX_HOME", ...variables]) }),
    env,
  };
}

/** The earlier entry's variables. A reference to a moved server's variable is left out, since `forwardingOf` replaces it. */
function keptVariables(host: HostName, variables: string[], earlier: JsonObject | undefined): JsonObject {
  const env = objectAt(earlier, [host === "opencode" ? "environment" : "env"]);
  const isReplaced = (name: string): boolean =>
    variables.includes(name) && isReferenceTo(name, env[name], host);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isReplaced(name)));
}

function withListed(earlier: JsonObject | undefined, names: string[]): Json[] {
  const listed = listedVariables(earlier?.env_vars);
  return [...listOf(earlier?.env_vars), ...new Set(names.filter((name) => !listed.includes(name)))];
}

/** Copies the launcher out of the package, because removing a Node version also removes its global packages. */
export function installLauncher(): void {
  if (process.platform === "win32") return;
  writeFileAtomic(launcherPath(), readFileSync(join(packageRoot, "launcher", "codemode.sh")), 0o700);
}

function launcherPath(): string {
  return join(userFolders().state, "codemode.sh");
}

function flagsFor(host: HostName, place: Place, earlier: JsonObject | undefined): string[] {
  const args = [...stringsAt(earlier, ["command"]), ...stringsAt(earlier, ["args"])];
  const kept = args.slice(args.indexOf("serve") + 1);
  if (earlier && (!args.includes("serve") || kept.some((flag) => /^--(config|from)\b/.test(flag)))) {
    const advice = "Add servers to the config that it reads, or remove that entry and run init again.";
    throw configError(`${place.path} starts codemode already, in a way of its own. ${advice}`);
  }
  const needed = [
    ["--strict-trust"],
    ["--profile", host],
    ...(isUserLevel(place) ? [] : [["--project", place.folder]]),
  ];
  return [...needed.filter(([flag = ""]) => !kept.includes(flag)).flat(), ...kept];
}

/** Prefers a link on the PATH, such as Homebrew's, because it still works after Node is upgraded. */
function stableNode(): string {
  const name = process.platform === "win32" ? "node.exe" : "node";
  const running = realPathOf(process.execPath) ?? process.execPath;
  const candidates = searchPath().map((folder) => join(folder, name));
  return candidates.find((path) => realPathOf(path) === running) ?? process.execPath;
}

/** The PATH, without the folders that npm and fnm add for one command or one shell. */
function searchPath(): string[] {
  const isLasting = (folder: string): boolean =>
    isAbsolute(folder) && !/node_modules|fnm_multishells/.test(folder);
  return [...new Set((process.env.PATH ?? "").split(delimiter).filter(isLasting))];
}
