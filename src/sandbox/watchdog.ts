import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { distFile } from "../platform/paths.ts";

/**
 * A sandbox in a long C call cannot notice that its gateway was killed. On Linux the launcher has the
 * kernel end it, and on Windows Node's job object does. Elsewhere a shell waits for the gateway's pipe to close.
 */
export function endWithGateway(child: ChildProcess): void {
  if (process.platform === "win32") return;
  const watchdog = spawn("/bin/sh", [distFile("sandbox/watchdog.sh"), String(child.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    env: {},
    detached: true,
  });
  watchdog.on("error", () => {}).unref();
  (watchdog.stdin as Socket | undefined)?.unref();
  child.on("exit", () => watchdog.kill("SIGKILL"));
}
