// Starts a Deno behind every wall that this machine has: Deno's permissions and the WebAssembly cap
// everywhere, Landlock, seccomp and rlimits on Linux, and Seatbelt on macOS. All are up before the program's first line runs,
// and the program cannot lower them. A kernel wall that cannot be raised is left out, and `walls` says so.
import { type ChildProcess, spawn, type StdioOptions } from "node:child_process";
import { once } from "node:events";
import { parse } from "node:path";
import type { Readable } from "node:stream";
import { causedBy } from "../core/errors.ts";
import { errnoOf, messageOf } from "../platform/errors.ts";
import { MB } from "../core/limits.ts";
import { distFile } from "../platform/paths.ts";
import { endWithGateway } from "../platform/reaper.ts";
import type { Walls } from "../core/sandbox.ts";
import { type KernelWalls, REPORT_DESCRIPTOR } from "../core/walls.ts";
import { ConfinedDeno } from "./confined-deno.ts";
import { denoBinary, environment, type Permissions, RUN_ALONE, runArguments, startAdvice } from "./deno.ts";
import type { CommandLine } from "./seatbelt.ts";

export interface Confinement {
  /** A JavaScript file. What it imports must be in `permissions.read`. */
  program: string;
  args: string[];
  permissions: Permissions;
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
  const { program, args, permissions, memoryLimit } = confinement;
  const wanted = { deno: true, landlock: true, seccomp: true, rlimits: true, ...confinement.walls };
  const command = [...runArguments(permissions, memoryLimit, wanted.deno), program, ...args];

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
  const isMac = process.platform === "darwin";
  // A JavaScript tool may need the network and the system's services, which the profile does not allow.
  const seatbelt =
    isMac && confinement.walls?.seatbelt !== false && !permissions.loadsPackages
      ? await (
          await import("./seatbelt.ts")
        ).seatbelted(denoBinary(confinement.denoPath), [program, ...permissions.read])
      : undefined;
  const child = await spawnDeno(confinement, command, "pipe", seatbelt);
  // A sandbox in a long C call cannot notice that its gateway was killed. The launcher leaves that to the kernel.
  child.on("exit", endWithGateway(child));
  const walls = { ...NO_KERNEL_WALLS, deno: wanted.deno, ...(isMac && { seatbelt: seatbelt !== undefined }) };
  return new ConfinedDeno(child, memoryLimit, walls);
}

function kernelWalls({ program, permissions, memoryLimit }: Confinement, wanted: Walls): KernelWalls {
  const { read, write = [], net = [] } = permissions;
  return {
    ...wanted,
    read: [program, ...read],
    write,
    hasNetwork: net === true || net.length > 0,
    dataBytes: Math.ceil((memoryLimit + RESERVED_MB) * MB),
  };
}

async function spawnDeno(
  { denoPath, permissions, program }: Confinement,
  args: string[],
  stdio: StdioOptions,
  [deno, ...leading]: CommandLine = [denoBinary(denoPath)],
): Promise<ChildProcess> {
  try {
    const child = spawn(deno, [...leading, ...args], {
      stdio,
      env: environment(permissions),
      cwd: parse(program).root,
      windowsHide: true,
      // Detached, so that Ctrl-C goes to the gateway alone, and a script cannot reach the terminal.
      detached: process.platform !== "win32",
    });
    await once(child, "spawn");
    return child;
  } catch (cause) {
    const problem = `Deno could not be started from ${deno} (${errnoOf(cause) ?? messageOf(cause)}).`;
    throw causedBy(cause, "sandbox", `${problem} ${startAdvice(denoPath)}`);
  }
}

/** Which walls the launcher raised. Undefined if it could not run, as on a system without glibc. */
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
