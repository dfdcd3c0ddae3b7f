// Many runs through `codemode serve`, while sandboxes, the upstream and the gateway are killed. It passes with no wrong
// reply, no repeated write, no process left, flat memory and a bounded store.
// Usage: npm run bench:soak -- [RUNS]
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../src/platform/errors.ts";
import { MB } from "../src/core/limits.ts";
import { isAlive } from "../src/platform/lock.ts";
import { packageRoot } from "../src/platform/paths.ts";
import { figure, machine, median, printTable, scratchFolder } from "./measure.ts";
import { familyOf, isSandbox, type Process } from "./processes.ts";
import { BareClient } from "./speed/client.ts";
import { codemode } from "./speed/contenders.ts";

/** Scripts that end badly, each with what its reply must say. */
const FAULTS: [code: string, reply: RegExp, timeout?: number][] = [
  ["import os\nos._exit(1)", /sandbox has ended/],
  ["while True: pass", /Timed out/, 0.2],
  ["[bytearray(10**7) for _ in range(1000)]", /memoryLimit/],
  ["sum(range(10**11))", /Timed out/, 0.2],
];
const [SESSIONS, FAULT_EVERY, WRITES] = [3, 50, 5];
const settings = { memoryLimit: 128, maxStoreSize: 2, maxJournalSize: 1 };
/** The store's file also holds indexes, free pages and a log of up to 8 MB. */
const [ALLOWED_GROWTH_MB, ALLOWED_STORE_MB] = [15, 16];

const runs = Number(process.argv[2] ?? 20_000);
if (!Number.isInteger(runs) || runs < 400) throw new Error("RUNS must be a whole number of at least 400.");

const folder = scratchFolder();
const rowsFile = join(folder, "rows");
writeFileSync(rowsFile, "");
const mock = {
  command: process.execPath,
  args: [join(packageRoot, "test/fixtures/servers/mock.mjs")],
  env: { MOCK_ROWS: rowsFile },
};
const { launch } = codemode(folder, { mcpServers: { mock }, codemode: settings });
const rows = (): string[] =>
  readFileSync(rowsFile, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((row) => JSON.parse(row));

let client = await new BareClient(launch).connect();
const kills = { sandbox: 0, upstream: 0, gateway: 0 };
/** How many good runs each session should remember. */
const counts = new Map<string, number>();
const confirmed: string[] = [];
const seenPids = new Set<number>();
const memory: number[] = [];
let wrongReplies = 0;
let largestStoreMb = 0;

const send = (request: object): Promise<string> => client.call("execute_code", request).catch(messageOf);

function expectReply(reply: string, pattern: RegExp): void {
  if (!pattern.test(reply))
    console.error(`Wrong reply ${++wrongReplies}, where ${pattern} was expected:\n${reply}`);
}

/** Waits until they are gone. A run that is sent to a sandbox in the moment of its death fails, and rightly says so. */
async function kill(isVictim: (each: Process) => boolean): Promise<void> {
  const family = familyOf(client.pid);
  for (const each of family) seenPids.add(each.pid);
  const victims = family.filter(isVictim).map(({ pid }) => pid);
  for (const pid of victims) if (isAlive(pid)) process.kill(pid, "SIGKILL");
  do await sleep(20);
  while (victims.some(isAlive));
}

async function goodRun(run: number, session: string): Promise<void> {
  const count = (counts.get(session) ?? 0) + 1;
  counts.set(session, count);
  const code = `count = globals().get("count", 0) + 1\nawait mock.append(row="${run}")\nprint(count, (await mock.add(a=${run}, b=1))["sum"])`;
  expectReply(await send({ code, session }), new RegExp(`^${count} ${run + 1}$`, "m"));
  confirmed.push(`${run}`);
}

async function endSandbox(turn: number, session: string): Promise<void> {
  const [code, pattern, timeout] = FAULTS[turn % (FAULTS.length + 1)] ?? [
    "import time\ntime.sleep(30)",
    /sandbox has ended/,
  ];
  const reply = send({ code, session, timeout });
  if (code.includes("sleep")) await sleep(1500).then(() => kill(isSandbox));
  expectReply(await reply, pattern);
}

/** Kills in the middle of a job's writes, and then goes on as a host would. Either all are made, or one is named. */
async function interruptWrites(run: number, victim: "upstream" | "gateway"): Promise<void> {
  const job = Array.from({ length: WRITES }, (_, at) => `${run}.${at}`);
  const code = `for row in ${JSON.stringify(job)}: await mock.slow_write(i=row, ms=15)\nawait mock.slow_read(ms=400)\n"all made"`;
  const request = { code, session: "jobs" };
  const first = send(request);
  while (!rows().includes(job[0]!)) await sleep(2);
  await sleep(run % 70);
  await kill(({ pid, command }) =>
    victim === "gateway" ? pid === client.pid : command.includes("mock.mjs"),
  );
  let reply = await first;
  if (victim === "gateway") {
    client = await new BareClient(launch).connect();
    counts.clear();
  }
  if (!reply.startsWith("all made"))
    reply = await send({ ...request, resume: /resume="(\w+)"/.exec(reply)?.[1] });
  expectReply(reply, /^all made|Outcome unknown: .*mock\.slow_write/m);
  if (reply.startsWith("all made")) confirmed.push(...job);
}

function sample(): void {
  const store = join(folder, "STATE/codemode/store");
  const bytes = readdirSync(store).reduce((sum, name) => sum + statSync(join(store, name)).size, 0);
  largestStoreMb = Math.max(largestStoreMb, bytes / MB);
  memory.push(familyOf(client.pid).find(({ pid }) => pid === client.pid)!.megabytes);
}

const startedMs = performance.now();
for (let run = 1; run <= runs; run++) {
  const session = `session-${run % SESSIONS}`;
  if (run % FAULT_EVERY !== 0) {
    await goodRun(run, session);
    continue;
  }
  // One gateway serves the last three quarters, so that a leak would show.
  const victims = ["sandbox", "upstream", ...(run < runs / 4 ? (["gateway"] as const) : [])] as const;
  const victim = victims[(run / FAULT_EVERY) % victims.length]!;
  sample();
  await (victim === "sandbox" ? endSandbox(kills.sandbox, session) : interruptWrites(run, victim));
  kills[victim]++;
}
await kill(() => false);
await client.close();
await sleep(3000);

const written = new Set(rows());
const eighth = memory.length / 8;
const [middleMb, lateMb] = [median(memory.slice(4 * eighth, 5 * eighth)), median(memory.slice(-eighth))];
const faults = {
  "Wrong replies": wrongReplies,
  "Repeated writes": rows().length - written.size,
  "Confirmed writes that are missing": confirmed.filter((row) => !written.has(row)).length,
  "Processes left": [...seenPids].filter(isAlive).length,
};
console.log(`${machine()}\n`);
printTable([
  [`${figure(runs)} runs in ${figure((performance.now() - startedMs) / 1000)} s`, "Result"],
  ["Faults of sandboxes; kills of the upstream, of the gateway", Object.values(kills).join(", ")],
  ...Object.entries(faults).map(([title, amount]) => [title, `${amount}`]),
  ["The gateway's memory, halfway and at the end", `${figure(middleMb)} and ${figure(lateMb)} MB`],
  [
    `The store's files at their largest, with "maxStoreSize" at ${settings.maxStoreSize}`,
    `${figure(largestStoreMb)} MB`,
  ],
]);
const isBounded = lateMb - middleMb <= ALLOWED_GROWTH_MB && largestStoreMb <= ALLOWED_STORE_MB;
process.exitCode = isBounded && Object.values(faults).every((amount) => amount === 0) ? 0 : 1;
