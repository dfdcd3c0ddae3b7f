import { spawn } from "node:child_process";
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
  const command = browserCommand(url, process);
  if (!command) return;
  spawn(...command, { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
