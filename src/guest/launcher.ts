// Linux only. Raises the kernel's walls around itself through FFI, and then becomes the real Deno:
// walls bind only the thread that raises them, and `execv` leaves just that thread.
import { type KernelWalls, REPORT_DESCRIPTOR } from "../core/walls.ts";
import { raiseLandlock } from "./walls/landlock.ts";
import { addressOf, cString, libc, longs, prctl } from "./walls/libc.ts";
import { raiseRlimits } from "./walls/rlimits.ts";
import { raiseSeccomp } from "./walls/seccomp.ts";

const PR_SET_PDEATHSIG = 1;
const PR_SET_NO_NEW_PRIVS = 38;
const SIGKILL = 9;

const [request = "", ...denoArguments] = Deno.args;
const walls: KernelWalls = JSON.parse(request);
const deno = Deno.execPath();
const argv = longs(...[deno, ...denoArguments].map((text) => addressOf(cString(text))), 0);

// The kernel kills the sandbox when the gateway ends, even if the gateway is killed or the script is busy.
prctl(PR_SET_PDEATHSIG, SIGKILL);
prctl(PR_SET_NO_NEW_PRIVS, 1);
const raised = {
  landlock: walls.landlock && raiseLandlock(walls),
  rlimits: walls.rlimits && raiseRlimits(walls),
  seccomp: walls.seccomp && raiseSeccomp(walls),
};
const report = new TextEncoder().encode(JSON.stringify(raised));
libc.write(REPORT_DESCRIPTOR, report, BigInt(report.length));
libc.close(REPORT_DESCRIPTOR);

libc.execv(cString(deno), argv);
throw new Error(`The launcher could not run ${deno}.`);
