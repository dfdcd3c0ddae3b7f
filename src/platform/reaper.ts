import { type ChildProcess, spawn } from "node:child_process";
import { Socket } from "node:net";
import type { Writable } from "node:stream";
import { distFile } from "./paths.ts";

const groups = new Set<number>();
let reaper: Writable | undefined;

/**
 * Has the process group that `child` leads ended even if the gateway is killed, until the result is called. One
 * shell watches all groups. On Windows, Node's job object does this.
 */
export function endWithGateway({ pid }: ChildProcess): () => void {
  if (pid === undefined || process.platform === "win32") return () => {};
  groups.add(pid);
  tellReaper();
  return () => {
    groups.delete(pid);
    tellReaper();
  };
}

function tellReaper(): void {
  if (!reaper?.writable) reaper = startReaper();
  reaper.write(`${[...groups].join(" ")}\n`);
}

function startReaper(): Writable {
  // Detached, so that a signal to the gateway's own group spares it.
  const shell = spawn("/bin/sh", [distFile("platform/reaper.sh")], {
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  // Without a shell, they still end at every orderly exit.
  shell.on("error", () => {}).unref();
  if (shell.stdin instanceof Socket) shell.stdin.unref();
  return shell.stdin.on("error", () => {});
}
