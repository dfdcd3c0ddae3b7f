// Many runs over a few sessions, every tenth a crash, a timeout or a memory blow-up.
// Passes with no wrong reply, no process left and the gateway's memory flat.
// Usage: npm run bench:soak -- [RUNS]
import { execFileSync } from "node:child_process";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MB } from "../src/core/limits.ts";
import { CodeMode } from "../src/index.ts";

interface Fault {
  code: string;
  /** The error's code. */
  expected: string;
  keepsVariables: boolean;
  timeout?: number;
}

const FAULTS: Fault[] = [
  { code: "import os\nos._exit(1)", expected: "sandbox", keepsVariables: false },
  { code: "while True: pass", expected: "timeout", keepsVariables: true, timeout: 0.2 },
  { code: "[bytearray(10**7) for _ in range(1000)]", expected: "limit", keepsVariables: true },
  { code: "import os\nos.abort()", expected: "sandbox", keepsVariables: false },
  { code: "sum(range(10**11))", expected: "timeout", keepsVariables: false, timeout: 0.5 },
  {
    code: 'for i in range(1000):\n  with open(f"/tmp/{i}", "wb") as file: file.write(b"x" * 10**7)',
    expected: "limit",
    keepsVariables: false,
  },
];
const SESSIONS = 3;
const FAULT_EVERY = 10;
/** Over the last three quarters of the runs, when caches have filled. */
const ALLOWED_GROWTH_MB = 10;

const runs = Number(process.argv[2] ?? 2000);
if (!Number.isInteger(runs) || runs < 4) throw new Error("RUNS must be a whole number of at least 4.");

setFlagsFromString("--expose-gc");
const collectGarbage: () => void = runInNewContext("gc");

function memoryMb(): { held: number; resident: number } {
  collectGarbage();
  const { heapUsed, external, rss } = process.memoryUsage();
  return { held: Math.round((10 * (heapUsed + external)) / MB) / 10, resident: Math.round(rss / MB) };
}

function childProcesses(): string[] {
  const table = execFileSync("ps", ["-A", "-o", "ppid=,pid=,comm="], { encoding: "utf8" });
  return table.split("\n").filter((row) => Number.parseInt(row) === process.pid && !/\bps$/.test(row));
}

const childrenBefore = childProcesses();
const codemode = new CodeMode({
  config: { mcpServers: {}, codemode: { memoryLimit: 128, audit: false } },
  tools: { double: (amount: number) => 2 * amount },
});
/** How many good runs each session's sandbox should remember. */
const counts = new Map<string, number>();

/** Each gives what was wrong with the reply, if anything. */
async function goodRun(run: number, session: string): Promise<string | undefined> {
  const count = (counts.get(session) ?? 0) + 1;
  counts.set(session, count);
  const code = `count = globals().get("count", 0) + 1\nprint(${run})\n[count, await double(${run})]`;
  const { output, stdout, reply } = await codemode.execute(code, { session });
  return JSON.stringify(output) === `[${count},${2 * run}]` && stdout === `${run}\n` ? undefined : reply;
}

async function faultyRun(fault: Fault, session: string): Promise<string | undefined> {
  if (!fault.keepsVariables) counts.delete(session);
  const { error, reply } = await codemode.execute(fault.code, { session, timeout: fault.timeout });
  return error?.code === fault.expected ? undefined : reply;
}

const startedMs = performance.now();
let wrongReplies = 0;
let early = memoryMb();
for (let run = 1; run <= runs; run++) {
  const session = `session-${run % SESSIONS}`;
  const fault = run % FAULT_EVERY === 0 ? FAULTS[(run / FAULT_EVERY) % FAULTS.length] : undefined;
  const wrong = await (fault ? faultyRun(fault, session) : goodRun(run, session));
  if (wrong !== undefined) console.error(`Wrong reply ${++wrongReplies}, to run ${run}:\n${wrong}`);
  if (run === Math.floor(runs / 4)) early = memoryMb();
}
const late = memoryMb();
await codemode.close();
const left = childProcesses().filter((row) => !childrenBefore.includes(row));

console.log(`${runs} runs in ${Math.round((performance.now() - startedMs) / 1000)} s`);
console.log(`wrong replies: ${wrongReplies}`);
console.log(`processes left: ${left.length}`);
console.log(`gateway heap and buffers: ${early.held} MB after a quarter, ${late.held} MB at the end`);
console.log(`gateway resident memory: ${early.resident} MB after a quarter, ${late.resident} MB at the end`);
const isFlat = late.held - early.held <= ALLOWED_GROWTH_MB;
process.exitCode = wrongReplies === 0 && left.length === 0 && isFlat ? 0 : 1;
