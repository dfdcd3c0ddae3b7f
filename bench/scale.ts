// Each kind of work at its usual size and at ten times that. Time and memory should grow no faster than the work.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { figure, machine, median, printTable, residentMb, scratchFolder, timeMs } from "./measure.ts";
import { BareClient } from "./speed/client.ts";
import { codemode, UPSTREAM } from "./speed/contenders.ts";
import { SETTLE_MS } from "./speed/race.ts";

interface Case {
  title: string;
  usualSize: number;
  /** Timed from the gateway's spawn, with warm caches. */
  includesStart?: boolean;
  config?(size: number): object;
  /** Its value must be `size`. */
  script(size: number): string;
}

const ROUNDS = 3;
const withTools = (count: number): object => ({ ...UPSTREAM, args: [...UPSTREAM.args, String(count)] });
const afterSearch = (value: string): string => `assert await codemode.search("merge invoices")\n${value}`;

const CASES: Case[] = [
  {
    title: "Start and search, tools of one server",
    usualSize: 500,
    includesStart: true,
    config: (size) => ({ mcpServers: { up: withTools(size - 3) } }),
    script: () => afterSearch("len(dir(up))"),
  },
  {
    title: "Start, search and call, servers of 50 tools",
    usualSize: 10,
    includesStart: true,
    config: (size) => ({
      mcpServers: Object.fromEntries(Array.from({ length: size }, (_, at) => [`up${at}`, withTools(47)])),
    }),
    script: () => afterSearch("(await up0.add(n=len(codemode.servers) - 1)).value"),
  },
  {
    title: "Calls in turn",
    usualSize: 1000,
    script: (size) => `n = 0\nfor _ in range(${size}):\n    n = (await up.add(n=n)).value\nn`,
  },
  {
    title: "Calls in one gather",
    usualSize: 1000,
    script: (size) => `len(await asyncio.gather(*(up.add(n=n) for n in range(${size}))))`,
  },
  {
    title: "MB in one result",
    usualSize: 10,
    // A million rows as Python objects need more than the default.
    config: () => ({ codemode: { memoryLimit: 1024 } }),
    script: (size) => `len((await up.table(n=${size})).rows) // 10_000`,
  },
  {
    title: "Workspace files, searched, and one written",
    usualSize: 1000,
    config: (size) => ({ codemode: { outputDir: folderOf(size) } }),
    script: () =>
      'with open("note.md", "w") as file:\n    file.write("x")\nlen(await workspace.search_content("needle"))',
  },
];

function folderOf(files: number): string {
  const folder = scratchFolder();
  for (let number = 0; number < files; number++) {
    const branch = join(folder, String(Math.floor(number / 100)));
    mkdirSync(branch, { recursive: true });
    writeFileSync(join(branch, `${number}.txt`), `${"some text\n".repeat(100)}needle\n`);
  }
  return folder;
}

async function measure(
  { includesStart, config, script }: Case,
  size: number,
): Promise<{ ms: number; mb: number }> {
  const { launch } = codemode(scratchFolder(), config?.(size));
  const perform = async (client: BareClient): Promise<void> => {
    const [answer] = (await client.call("execute_code", { code: script(size) })).split("\n");
    if (Number(answer) !== size) throw new Error(`Expected ${size}, and got: ${answer}`);
  };
  const primer = await new BareClient(launch).connect();
  // This waits for every server's tools, which are then in the cache.
  await primer.call("execute_code", { code: "len([dir(server) for server in codemode.servers.values()])" });
  await primer.close();

  const [times, memories]: [number[], number[]] = [[], []];
  while (times.length < ROUNDS) {
    const client = new BareClient(launch);
    if (!includesStart) {
      await (await client.connect()).call("execute_code", { code: "await up.add(n=0)" });
      await sleep(SETTLE_MS);
    }
    times.push(await timeMs(async () => perform(includesStart ? await client.connect() : client)));
    memories.push(residentMb(client.pid).own);
    await client.close();
  }
  return { ms: median(times), mb: median(memories) };
}

const rows = [["Work", "Size", "Time (ms)", "Growth", "Gateway after it (MB)"]];
for (const each of CASES) {
  const [usual, large] = [await measure(each, each.usualSize), await measure(each, 10 * each.usualSize)];
  const pair = (first: number, second: number): string => `${figure(first)} → ${figure(second)}`;
  rows.push([
    each.title,
    pair(each.usualSize, 10 * each.usualSize),
    pair(usual.ms, large.ms),
    `${figure(large.ms / usual.ms)}×`,
    pair(usual.mb, large.mb),
  ]);
}
console.log(`${machine()}\n`);
printTable(rows);
