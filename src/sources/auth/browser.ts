import { type ChildProcess, spawn } from "node:child_process";
import { windowsProgram } from "../../platform/programs.ts";
import type { System } from "../mcp/stdio/launch.ts";

/** The program and arguments that open `url`. No shell sees it, since the server chose its text. */
export function browserCommand(url: URL, { platform, env }: System): [string, string[]] | undefined {
  if (env.BROWSER) return [env.BROWSER, [url.href]];
  if (platform === "darwin") return ["/usr/bin/open", [url.href]];
  if (platform === "win32")
    return [windowsProgram("rundll32", env), ["url.dll,FileProtocolHandler", url.href]];
  return env.DISPLAY || env.WAYLAND_DISPLAY ? ["xdg-open", [url.href]] : undefined;
}

/** Fails silently, since the user is also shown the address. */
export function openBrowser(url: URL): void {
  startBrowser(url, { env: process.env })?.on("error", () => {});
}

/** Gives nothing where there is no display. The program outlives this process, and its output goes nowhere. */
export function startBrowser(
  url: URL,
  how: { env: NodeJS.ProcessEnv; cwd?: string },
): ChildProcess | undefined {
  const command = browserCommand(url, { platform: process.platform, env: how.env });
  const browser = command && spawn(...command, { ...how, stdio: "ignore", detached: true });
  browser?.unref();
  return browser;
}

/** Whether a page that we open comes before the user's eyes. Over SSH it could open on a screen that nobody watches. */
export function hasDisplay({ platform, env }: System): boolean {
  if (env.BROWSER) return true;
  if (env.SSH_CONNECTION || env.SSH_TTY) return false;
  return platform === "darwin" || platform === "win32" || Boolean(env.DISPLAY || env.WAYLAND_DISPLAY);
}
