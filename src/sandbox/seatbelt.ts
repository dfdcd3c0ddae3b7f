// macOS's own sandbox, as a wall behind Deno's permissions. Apple does not document its profiles and may change them,
// so it is used only after a self-test: a Deno with every permission must run inside it, and fail at all that it bars.
import { execFile } from "node:child_process";
import { realpathSync } from "node:fs";
import { promisify } from "node:util";
import { entryOf } from "../platform/maps.ts";
import { distFile, packageRoot } from "../platform/paths.ts";
import { environment, RUN_ALONE } from "./deno.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";
const READ_PARAMETERS = 4;
const TEST_TIMEOUT_MS = 10_000;

export type CommandLine = [program: string, ...args: string[]];

const verdicts = new Map<string, Promise<boolean>>();

/** What starts `deno` so that it can read only `read`, or undefined if this system fails the self-test. */
export async function seatbelted(
  deno: string,
  read: string[],
  sandboxExec = SANDBOX_EXEC,
): Promise<CommandLine | undefined> {
  if (read.length > READ_PARAMETERS) return undefined;
  const holds = await entryOf(verdicts, `${sandboxExec} ${deno}`, () =>
    selfTest(deno, sandboxExec).catch(() => false),
  );
  return holds ? commandLine(deno, read, sandboxExec) : undefined;
}

async function selfTest(deno: string, sandboxExec: string): Promise<boolean> {
  const probe = distFile("guest/probe.js");
  const [program, ...args] = commandLine(deno, [probe], sandboxExec);
  const options = { env: environment({ read: [] }), cwd: "/", timeout: TEST_TIMEOUT_MS };
  const run = [...args, ...RUN_ALONE, "--allow-all", probe, `${packageRoot}/package.json`];
  const { stdout } = await promisify(execFile)(program, run, options);
  return stdout.trim() === "[]";
}

/** Paths go in as parameters, so none can change the profile. The system compares them with links resolved. */
function commandLine(deno: string, read: string[], sandboxExec: string): CommandLine {
  const paths = Array.from(
    { length: READ_PARAMETERS },
    (_, at) => `READ${at}=${realpathSync(read[at] ?? read[0]!)}`,
  );
  const parameters = [`DENO=${realpathSync(deno)}`, ...paths].flatMap((parameter) => ["-D", parameter]);
  return [sandboxExec, "-f", distFile("sandbox/seatbelt.sb"), ...parameters, realpathSync(deno)];
}
