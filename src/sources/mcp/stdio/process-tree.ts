import { type ChildProcess, execFile } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { windowsProgram } from "../../../platform/programs.ts";
import { attempt } from "../../../platform/errors.ts";

/** How long a server has to end after its input closes, and again after SIGTERM. */
const GRACE_MS = 1000;
const POLL_MS = 20;

/** Ends `child` and its descendants: by closing its input, then with SIGTERM, then with SIGKILL. */
export async function endTree(child: ChildProcess, platform: NodeJS.Platform): Promise<void> {
  const { pid } = child;
  if (pid === undefined) return;
  child.stdin?.end();
  if (isRunning(child)) await once(child, "exit", { signal: AbortSignal.timeout(GRACE_MS) }).catch(() => {});

  if (platform === "win32") {
    if (!isRunning(child)) return;
    const args = ["/pid", String(pid), "/t", "/f"];
    await new Promise((resolve) =>
      execFile(windowsProgram("taskkill"), args, { windowsHide: true }, resolve),
    );
    return;
  }
  let isLeft = signalGroup(pid, "SIGTERM");
  for (let waitedMs = 0; isLeft && waitedMs < GRACE_MS; waitedMs += POLL_MS) {
    await sleep(POLL_MS);
    isLeft = signalGroup(pid, 0);
  }
  if (isLeft) signalGroup(pid, "SIGKILL");
}

function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}

/** Whether the group had any process. */
function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  return attempt(() => process.kill(-group, signal)) ?? false;
}
