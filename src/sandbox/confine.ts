import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { CodemodeError, messageOf } from "../core/errors.ts";
import { MB } from "../core/limits.ts";
import type { Walls } from "../core/sandbox.ts";
import { bundledDeno } from "./deno.ts";

export interface Confinement {
  program: string;
  args: string[];
  read: string[];
  memoryLimit: number;
  denoPath?: string;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  stderr: string;
  isOverMemory: boolean;
}

export interface ConfinedDeno {
  pid: number;
  walls: Walls;
  stdin: Writable;
  stdout: Readable;
  exited: Promise<Exit>;
  keepGatewayAlive(isNeeded: boolean): void;
  kill(): void;
}

export async function startDeno({
  program,
  args,
  read,
  memoryLimit,
  denoPath,
}: Confinement): Promise<ConfinedDeno> {
  const flags = ["--no-config", "--no-lock", "--no-npm", "--no-remote", "--no-prompt", "--no-code-cache"];
  const v8 = `--v8-flags=--wasm-max-mem-pages=${(memoryLimit * MB) / 65536}`;
  const child = spawn(
    denoPath ?? bundledDeno(),
    ["run", ...flags, v8, `--allow-read=${read.join(",")}`, program, ...args],
    {
      env: { DENO_DIR: "/dev/null/deno", DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" },
    },
  );
  await once(child, "spawn").catch((error: unknown) => {
    throw new CodemodeError("sandbox", `Deno could not be started: ${messageOf(error)}`);
  });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-65536)));
  child.stdin.on("error", () => {});
  const handles = [child, child.stdin as Socket, child.stdout as Socket, child.stderr as Socket];
  for (const handle of handles) handle.unref();
  return {
    pid: child.pid ?? 0,
    walls: { deno: true, landlock: false, seccomp: false, rlimits: false },
    stdin: child.stdin,
    stdout: child.stdout,
    exited: new Promise((resolve) =>
      child.on("close", (code, signal) => resolve({ code, signal, stderr, isOverMemory: false })),
    ),
    keepGatewayAlive: (isNeeded) => handles.forEach((handle) => (isNeeded ? handle.ref() : handle.unref())),
    kill: () => void child.kill("SIGKILL"),
  };
}
