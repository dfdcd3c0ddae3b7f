// Many callers at once against one `codemode serve --http`, on loopback. Half use each protocol era.
// Passes with no error, and with every reply from the caller's own session, for the request that it answers.
// Usage: npm run bench:load -- [--callers 32] [--runs 10000]
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../src/platform/errors.ts";
import { DEFAULT_LIMITS, MB } from "../src/core/limits.ts";
import { packageRoot } from "../src/platform/paths.ts";
import { connectClient, type Serving, spawnServer } from "../test/doors/http/serving.ts";

interface Member {
  name: string;
  host: Awaited<ReturnType<typeof connectClient>>;
}

const MAX_RUNS = 1_000_000;
const SHOWN_FAULTS = 5;

const { values: flags } = parseArgs({
  options: { callers: { type: "string", default: "32" }, runs: { type: "string", default: "10000" } },
});
const callers = amountOf("callers", DEFAULT_LIMITS.maxTotalSessions);
const runs = amountOf("runs", MAX_RUNS);
const tokens = Object.fromEntries(
  Array.from({ length: callers }, (_, index) => [`caller${index}`, randomUUID()]),
);

const latenciesMs: number[] = [];
const errors: string[] = [];
const wrongReplies: string[] = [];
let startedRuns = 0;

function amountOf(flag: keyof typeof flags, most: number): number {
  const amount = Number(flags[flag]);
  if (Number.isInteger(amount) && amount >= 1 && amount <= most) return amount;
  throw new Error(`--${flag} must be a whole number from 1 to ${most}.`);
}

/** Connects, and starts the caller's session. */
async function admit(url: string, name: string, index: number): Promise<Member> {
  const host = await connectClient(url, { era: index % 2 ? "legacy" : "modern", token: tokens[name] });
  const { isError, content } = await host.call(`owner, count = "${name}", 0\nawait mock.say(text=owner)`);
  if (isError) throw new Error(`${name} got no session: ${content[0].text}`);
  return { name, host };
}

/** One run after another. Each reads the session's variables and takes a new word through the shared upstream. */
async function work({ name, host }: Member): Promise<void> {
  for (let count = 1; startedRuns < runs; count++) {
    startedRuns++;
    const word = randomUUID();
    const startMs = performance.now();
    try {
      const { isError, content } = await host.call(
        `count += 1\nf"{owner} {count} {await mock.say(text='${word}')}"`,
      );
      if (isError) errors.push(`${name}: ${content[0].text}`);
      else if (content[0].text !== `${name} ${count} ${word}`)
        wrongReplies.push(`${name}: ${content[0].text}`);
    } catch (error) {
      errors.push(`${name}: ${messageOf(error)}`);
    }
    latenciesMs.push(performance.now() - startMs);
  }
}

async function scrape({ url }: Serving): Promise<(name: string) => number> {
  const reply = await fetch(new URL("/metrics", url), {
    headers: { authorization: `Bearer ${tokens.caller0}` },
  });
  const text = await reply.text();
  return (name) => Number(new RegExp(`^${name} (.*)$`, "m").exec(text)?.[1]);
}

/** Sandboxes share Deno's code, which resident memory counts for each. Linux also says what is one's own. */
function privateMbOfSandbox({ pid }: Serving): number | undefined {
  if (process.platform !== "linux") return undefined;
  const children = execFileSync("ps", ["--ppid", `${pid}`, "-o", "pid=,comm="], { encoding: "utf8" });
  const sizesKb = Array.from(children.matchAll(/(\d+) deno$/gm), ([, child]) =>
    Number(/Private_Dirty: +(\d+)/.exec(readFileSync(`/proc/${child}/smaps_rollup`, "utf8"))?.[1]),
  );
  return Math.round(quantile(sizesKb, 0.5) / 1024);
}

function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

async function measure(server: Serving): Promise<object> {
  const members: Member[] = [];
  for (const [index, name] of Object.keys(tokens).entries())
    members.push(await admit(server.url, name, index));
  const before = await scrape(server);
  const startMs = performance.now();
  await Promise.all(members.map(work));
  const seconds = (performance.now() - startMs) / 1000;
  const after = await scrape(server);
  await Promise.all(members.map(({ host }) => host.client.close()));

  const cpuMs = 1000 * (after("process_cpu_seconds_total") - before("process_cpu_seconds_total"));
  return {
    machine: `${availableParallelism()} cores, ${process.platform} ${process.arch}, Node ${process.versions.node}`,
    callers,
    runs: latenciesMs.length,
    errors: errors.length,
    wrongReplies: wrongReplies.length,
    runsPerSecond: Math.round(runs / seconds),
    p50Ms: Math.round(quantile(latenciesMs, 0.5)),
    p99Ms: Math.round(quantile(latenciesMs, 0.99)),
    gatewayCpuMsPerRun: Number((cpuMs / runs).toFixed(1)),
    gatewayResidentMb: Math.round(after("process_resident_memory_bytes") / MB),
    sessionResidentMb: Math.round(after("codemode_sandbox_resident_bytes") / after("codemode_sessions") / MB),
    sessionPrivateMb: privateMbOfSandbox(server),
  };
}

const folder = mkdtempSync(join(tmpdir(), "codemode-load-"));
const mock = { command: process.execPath, args: [join(packageRoot, "test/fixtures/servers/mock.mjs")] };
writeFileSync(
  join(folder, ".mcp.json"),
  JSON.stringify({ mcpServers: { mock }, codemode: { http: { tokens } } }),
);
// The user's own servers and audit log stay out of it.
const server = await spawnServer(folder, {
  HOME: folder,
  XDG_CONFIG_HOME: join(folder, "config"),
  XDG_STATE_HOME: join(folder, "state"),
  XDG_CACHE_HOME: join(packageRoot, ".cache"),
});
try {
  console.log(JSON.stringify(await measure(server), null, 2));
} finally {
  await server.stop();
  rmSync(folder, { recursive: true, force: true });
}
for (const fault of [...wrongReplies, ...errors].slice(0, SHOWN_FAULTS)) console.error(fault);
process.exitCode = errors.length + wrongReplies.length > 0 ? 1 : 0;
