import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { Socket } from "node:net";
import type { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { distFile } from "../../../platform/paths.ts";
import { windowsProgram } from "../../../platform/programs.ts";

/** How long a server has to end after its input closes, and again after SIGTERM. */
const GRACE_MS = 1000;
const POLL_MS = 20;

const groups = new Set<number>();
let reaper: Writable | undefined;

/** Has `child` and its descendants ended even if the gateway is killed. One shell watches for all servers. */
export function adopt({ pid }: ChildProcess, platform: NodeJS.Platform): void {
  if (pid === undefined || platform === "win32") return;
  groups.add(pid);
  tellReaper();
}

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
  groups.delete(pid);
  tellReaper();
}

function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}

/** Whether the group had any process. */
function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

function tellReaper(): void {
  if (!reaper?.writable) reaper = startReaper();
  reaper.write(`${[...groups].join(" ")}\n`);
}

function startReaper(): Writable {
  // Detached, so that a signal to the gateway's own group spares it.
  const shell = spawn("/bin/sh", [distFile("sources/mcp/stdio/reaper.sh")], {
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  // Without a shell, servers still end at every orderly exit.
  shell.on("error", () => {}).unref();
  if (shell.stdin instanceof Socket) shell.stdin.unref();
  return shell.stdin.on("error", () => {});
}
