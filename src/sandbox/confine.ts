// Starts a Deno behind every wall that this machine has.
import { type ChildProcess, spawn, type StdioOptions } from "node:child_process";
import { once } from "node:events";
import { parse } from "node:path";
import type { Readable } from "node:stream";
import { CodemodeError, errnoOf, messageOf } from "../core/errors.ts";
import { MB } from "../core/limits.ts";
import { distFile } from "../core/paths.ts";
import type { Walls } from "../core/sandbox.ts";
import { type KernelWalls, REPORT_DESCRIPTOR } from "../core/walls.ts";
import { ConfinedDeno } from "./confined-deno.ts";
import {
  denoBinary,
  environment,
  type Grants,
  memoryFlag,
  permissionFlags,
  RUN_ALONE,
  RUN_WITH_PACKAGES,
  startAdvice,
} from "./deno.ts";
import { endWithGateway } from "./watchdog.ts";

export interface Confinement {
  /** A JavaScript file. What it imports must be in `grants.read`. */
  program: string;
  args: string[];
  grants: Grants;
  memoryLimit: number;
  denoPath?: string;
  /** A wall set to `false` stays down, so that a test can try the others alone. */
  walls?: Partial<Walls>;
}

/** RLIMIT_DATA counts what is reserved, used or not: V8's code range, thread stacks, allocator arenas. */
const RESERVED_MB = 768;
const LAUNCH_TIMEOUT_MS = 60_000;
const NO_KERNEL_WALLS = { landlock: false, seccomp: false, rlimits: false };

export async function startDeno(confinement: Confinement): Promise<ConfinedDeno> {
  const { program, args, grants, memoryLimit } = confinement;
  const wanted = { deno: true, landlock: true, seccomp: true, rlimits: true, ...confinement.walls };
  const permissions = wanted.deno ? permissionFlags(grants) : ["--allow-all"];
  const run = grants.loadsPackages ? RUN_WITH_PACKAGES : RUN_ALONE;
  const command = [...run, memoryFlag(memoryLimit), ...permissions, program, ...args];

  if (process.platform === "linux" && (wanted.landlock || wanted.seccomp || wanted.rlimits)) {
    const launcher = [distFile("guest/launcher.js"), JSON.stringify(kernelWalls(confinement, wanted))];
    const stdio: StdioOptions = ["pipe", "pipe", "pipe", "pipe"];
    const child = await spawnDeno(confinement, [...RUN_ALONE, "--allow-all", ...launcher, ...command], stdio);
    const deno = new ConfinedDeno(child, memoryLimit, { ...NO_KERNEL_WALLS, deno: wanted.deno });
    const raised = await readReport(child);
    Object.assign(deno.walls, raised);
    if (raised) return deno;
    deno.kill();
  }
  const child = await spawnDeno(confinement, command, "pipe");
  endWithGateway(child);
  return new ConfinedDeno(child, memoryLimit, { ...NO_KERNEL_WALLS, deno: wanted.deno });
}

function kernelWalls({ program, grants, memoryLimit }: Confinement, wanted: Walls): KernelWalls {
  const { read, write = [], net = [] } = grants;
  return {
    ...wanted,
    read: [program, ...read],
    write,
    hasNetwork: net === true || net.length > 0,
    dataBytes: Math.ceil((memoryLimit + RESERVED_MB) * MB),
  };
}

async function spawnDeno(
  { denoPath, grants, program }: Confinement,
  args: string[],
  stdio: StdioOptions,
): Promise<ChildProcess> {
  const deno = denoBinary(denoPath);
  try {
    const child = spawn(deno, args, {
      stdio,
      env: environment(grants),
      cwd: parse(program).root,
      windowsHide: true,
      // Away from the terminal: its Ctrl-C is for the gateway, and a script must not reach it.
      detached: process.platform !== "win32",
    });
    await once(child, "spawn");
    return child;
  } catch (error) {
    throw new CodemodeError(
      "sandbox",
      `Deno could not be started from ${deno} (${errnoOf(error) ?? messageOf(error)}). ${startAdvice(denoPath)}`,
    );
  }
}

/** Nothing where the launcher itself cannot run, as on a system without glibc. */
async function readReport(launcher: ChildProcess): Promise<Partial<Walls> | undefined> {
  const timeout = setTimeout(() => launcher.kill("SIGKILL"), LAUNCH_TIMEOUT_MS);
  const pipe = launcher.stdio[REPORT_DESCRIPTOR] as Readable;
  const report = await new Promise((resolve) =>
    pipe
      .on("data", resolve)
      .on("close", resolve)
      .on("error", () => {}),
  );
  clearTimeout(timeout);
  pipe.destroy();
  return Buffer.isBuffer(report) ? JSON.parse(report.toString()) : undefined;
}
