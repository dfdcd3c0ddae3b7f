// What the run store costs: beside "memory", for a durable write, for saving variables, and with several replicas.
// The rows for PostgreSQL need its URL in CODEMODE_TEST_POSTGRES, which `source .ci/postgres` sets.
import { setTimeout as sleep } from "node:timers/promises";
import { packageRoot } from "../src/platform/paths.ts";
import { connectClient, spawnServer } from "../test/doors/http/serving.ts";
import { figure, machine, median, printTable, scratchFolder, timeMs } from "./measure.ts";
import { BareClient } from "./speed/client.ts";
import { codemode, homeIn, UPSTREAM } from "./speed/contenders.ts";
import { SETTLE_MS } from "./speed/race.ts";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

const POSTGRES = process.env.CODEMODE_TEST_POSTGRES;
const CALLERS = 8;
const LOAD_MS = 5000;
const mcpServers = { up: UPSTREAM, writer: { ...UPSTREAM, env: { WRITES: "1" } } };
const cache = { XDG_CACHE_HOME: join(packageRoot, ".cache") };

interface Work {
  title: string;
  code: string;
  runs: number;
  per: number;
  restMs?: number;
}

/** A sample is `runs` scripts. With no rest between them, each also waits for the saves that follow the last reply. */
const WORKS: Work[] = [
  { title: "Empty script, after a rest", code: "1", runs: 40, per: 40, restMs: 5 },
  { title: "Empty scripts in a row", code: "1", runs: 200, per: 200 },
  { title: "1,000 reads", code: "for n in range(1000): await up.add(n=n)", runs: 1, per: 1 },
  { title: "One write", code: "for n in range(100): await writer.add(n=n)", runs: 1, per: 100 },
];

/** A session as a model leaves it after some turns. */
const VARIABLES = [
  "from dataclasses import dataclass",
  "@dataclass\nclass Row:\n    id: int\n    name: str = ''",
  ...Array.from(
    { length: 30 },
    (_, n) => `def step_${n}(row: Row, by: int = ${n}) -> int: return row.id + by`,
  ),
  "rows = [Row(n, f'row {n}') for n in range(1000)]",
].join("\n");
/** The rest is long enough for those variables to be saved. */
const WITH_VARIABLES = [{ title: "Empty script, with variables", code: "1", runs: 10, per: 10, restMs: 50 }];

/** One gateway for each of `columns`, which are settings by name. Each first runs `opening`. */
async function printCosts(columns: Record<string, object>, opening: string, works: Work[]): Promise<void> {
  const clients: BareClient[] = [];
  for (const settings of Object.values(columns)) {
    const { launch } = codemode(scratchFolder(), { mcpServers, codemode: settings });
    clients.push(await new BareClient({ ...launch, env: { ...launch.env, ...cache } }).connect());
    await clients.at(-1)?.call("execute_code", { code: opening });
  }
  await sleep(SETTLE_MS);
  const rows = [["Work", ...Object.keys(columns)]];
  for (const { title, code, runs, per, restMs } of works) {
    const samples = clients.map((): number[] => []);
    for (let round = 0; round < 31; round++) {
      for (const [at, client] of clients.entries()) {
        let ms = 0;
        for (let run = 0; run < runs; run++) {
          if (restMs) await sleep(restMs);
          ms += await timeMs(() => client.call("execute_code", { code }));
        }
        samples[at]?.push(ms / per);
        await sleep(120);
      }
    }
    const [floor = [], ...others] = samples;
    // Each sample is compared with the one beside it in time, since the machine's speed drifts.
    const multipleOf = (own: number[]): string => median(own.map((ms, at) => ms / floor[at]!)).toFixed(2);
    rows.push([
      title,
      `${figure(median(floor))} ms`,
      ...others.map((own) => `${figure(median(own))} ms (${multipleOf(own)}×)`),
    ]);
  }
  await Promise.all(clients.map((client) => client.close()));
  printTable(rows);
}

/** Each caller stays on one replica, and sends one run with one write after another. */
async function runsPerSecond(replicas: number): Promise<number> {
  const names = Array.from({ length: CALLERS }, (_, at) => `caller-${replicas}-${at}`);
  const http = { tokens: Object.fromEntries(names.map((name) => [name, `token-of-${name}`])) };
  const folder = scratchFolder();
  writeFileSync(
    join(folder, ".mcp.json"),
    JSON.stringify({ mcpServers, codemode: { store: POSTGRES, http } }),
  );
  const servers = await Promise.all(
    Array.from({ length: replicas }, () => spawnServer(folder, { ...homeIn(folder), ...cache })),
  );
  const hosts = await Promise.all(
    names.map((name, at) => connectClient(servers[at % replicas]!.url, { token: `token-of-${name}` })),
  );
  const load = async (forMs: number): Promise<number> => {
    let runs = 0;
    const untilMs = performance.now() + forMs;
    const work = async ({ call }: (typeof hosts)[number]): Promise<void> => {
      for (; performance.now() < untilMs; runs++) {
        const { isError, content } = await call("await writer.add(n=1)");
        if (isError) throw new Error(content[0].text);
      }
    };
    const ms = await timeMs(() => Promise.all(hosts.map(work)));
    return (1000 * runs) / ms;
  };
  // Each replica first starts its sessions and spares, which takes both cores for a while.
  await load(replicas * 2 * LOAD_MS);
  const rate = await load(LOAD_MS);
  await Promise.all([
    ...hosts.map(({ client }) => client.close()),
    ...servers.map((server) => server.stop()),
  ]);
  return rate;
}

console.log(`${machine()}\n`);
const stores = {
  memory: { store: "memory" },
  SQLite: {},
  ...(POSTGRES && { PostgreSQL: { store: POSTGRES } }),
};
await printCosts(stores, "await writer.add(n=await up.add(n=1) and 1)", WORKS);
await printCosts({ "Not saved": { maxVariablesSize: 0 }, Saved: {} }, VARIABLES, WITH_VARIABLES);
if (POSTGRES) {
  const rows = [["Replicas", "Runs a second"]];
  for (const replicas of [1, 2, 4]) rows.push([`${replicas}`, figure(await runsPerSecond(replicas))]);
  printTable(rows);
}
