// What `init` needs so that the gateway can open its questions in the user's browser.
import { join } from "node:path";
import type { Json } from "../../platform/json.ts";
import { userFolders } from "../../platform/paths.ts";
import { readLeniently, valueAt } from "../document.ts";
import { forwardingOf } from "../environment/forwarding.ts";
import type { HostName } from "../hosts/table.ts";

/** The hosts that are known to have no elicitation. */
const HOSTS_WITHOUT_FORMS: HostName[] = ["claude-desktop", "gemini", "opencode"];

/** These variables lead to the user's desktop and browser, and are usually the same after each login. */
const DESKTOP_VARIABLES = [
  "BROWSER",
  "DISPLAY",
  "WAYLAND_DISPLAY",
  "XDG_RUNTIME_DIR",
  "XDG_CURRENT_DESKTOP",
  "DBUS_SESSION_BUS_ADDRESS",
];

export function cannotAsk(host: HostName): boolean {
  return HOSTS_WITHOUT_FORMS.includes(host);
}

/** The setting in the user's own config, if they have written it there. */
export async function usersOpenApprovals(): Promise<Json | undefined> {
  const [config] = await readLeniently([join(userFolders().config, "config.json")]);
  return valueAt(config, ["codemode", "openApprovals"]) ?? valueAt(config, ["openApprovals"]);
}

/** What the gateway's entry must set, because the host would not pass it on. */
export function displayVariables(host: HostName, env = process.env): Record<string, string> {
  // Gemini CLI takes this name for a secret's.
  if (host === "gemini") return env.XAUTHORITY ? forwardingOf(host, ["XAUTHORITY"]) : {};
  // Claude Desktop passes none of them, and an entry cannot ask it to. An SSH session's values end with that session.
  if (host !== "claude-desktop" || env.SSH_CONNECTION) return {};
  return Object.fromEntries(DESKTOP_VARIABLES.flatMap((name) => (env[name] ? [[name, env[name]]] : [])));
}
