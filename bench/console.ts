// How quickly the console's runs page answers as the store grows.
// The rows for PostgreSQL need its URL in CODEMODE_TEST_POSTGRES, which `source .ci/postgres` sets.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RunRecord } from "../src/core/records.ts";
import { DEFAULT_SETTINGS } from "../src/core/settings.ts";
import { RunStore } from "../src/ledger/store.ts";
import { signIn } from "../test/doors/console/client.ts";
import { spawnServer } from "../test/doors/http/serving.ts";
import { newDatabase } from "../test/suites/replicas/postgres.ts";
import { figure, machine, median, printTable, scratchFolder, timeMs } from "./measure.ts";
import { homeIn } from "./speed/contenders.ts";

const SIZES = [100, 100_000];
const ROUNDS = 101;
const PAGES = [
  ["A caller's runs", "dev", "runs"],
  ["All runs", "admin", "runs"],
  ["All failed runs", "admin", "runs?status=failed"],
  ["One run", "dev", "runs/r2"],
  ["A search that finds nothing", "admin", "runs?search=nowhere"],
] as const;

type Client = Awaited<ReturnType<typeof signIn>>;
type Served = { dev: Client; admin: Client; stop: () => Promise<unknown> };

/** The first hundred fill each page, so that both sizes send as much. */
function runOf(number: number): RunRecord {
  const id = `r${number}`;
  const account = {
    printed: "A line of output.\n".repeat(5),
    images: [],
    files: [],
    notes: [],
  };
  const code = 'rows = await crm.find(q="late")\n[row["name"] for row in rows]';
  const [caller, status] = number % 2 ? (["other", "done"] as const) : (["dev", "failed"] as const);
  return {
    id,
    job: id,
    attempt: 1,
    caller,
    status,
    session: "default",
    startedAt: Date.now() - 1e6 + number,
    code,
    timeoutSeconds: 50,
    account,
    wasLeft: false,
  };
}

/** A gateway whose store holds this many runs, with a client for each viewer. */
async function gatewayWith(size: number, url: string | undefined): Promise<Served> {
  const folder = scratchFolder();
  Object.assign(process.env, homeIn(folder));
  const http = { tokens: { dev: "token-of-dev", admin: "token-of-admin" }, admins: ["admin"] };
  writeFileSync(join(folder, ".mcp.json"), JSON.stringify({ codemode: { store: url, http } }));
  const store = new RunStore(url, () => DEFAULT_SETTINGS);
  for (let stored = 1; stored <= size; stored++)
    await store.runs.save(runOf(stored - 1), [], stored % 500 ? "soon" : "now");
  await store.close();
  const gateway = await spawnServer(folder);
  const [dev, admin] = [await signIn(gateway.url, "dev"), await signIn(gateway.url, "admin")];
  return { dev, admin, stop: () => gateway.stop() };
}

async function measure(name: string, newUrl?: () => Promise<string>): Promise<void> {
  const gateways: Served[] = [];
  for (const size of SIZES) gateways.push(await gatewayWith(size, await newUrl?.()));
  const rows = [[name, ...SIZES.map((size) => `${figure(size)} runs`)]];
  for (const [title, viewer, path] of PAGES) {
    const samples = gateways.map((): number[] => []);
    // The gateways take turns, since the machine's speed drifts.
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, gateway] of gateways.entries())
        samples[at]!.push(await timeMs(() => gateway[viewer](path)));
    }
    rows.push([title, ...samples.map((own) => `${figure(median(own))} ms`)]);
  }
  await Promise.all(gateways.map(({ stop }) => stop()));
  printTable(rows);
}

console.log(`${machine()}\n`);
await measure("SQLite");
if (process.env.CODEMODE_TEST_POSTGRES) await measure("PostgreSQL", newDatabase);
