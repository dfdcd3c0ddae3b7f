// How quickly the console's runs page answers as the store grows.
// The rows for PostgreSQL need its URL in CODEMODE_TEST_POSTGRES, which `source .ci/postgres` sets.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RunRecord } from "../src/core/records.ts";
import { DEFAULT_SETTINGS } from "../src/core/settings.ts";
import { sqlStore } from "../src/state/run-store/open.ts";
import { signIn } from "../test/doors/console/client.ts";
import { spawnServer } from "../test/doors/http/serving.ts";
import { figure, machine, medianOf, printTable, scratchFolder, timeMs } from "./measure.ts";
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

/** The first hundred fill each page, so that both sizes send as much. */
function runOf(number: number): RunRecord {
  const id = `r${number}`;
  const account = {
    printed: "A line of output.\n".repeat(5),
    images: [],
    files: [],
    notes: [],
    hasOtherEffects: false,
  };
  const code = 'rows = await crm.find(q="late")\n[row["name"] for row in rows]';
  const [caller, status] = number % 2 ? (["other", "done"] as const) : (["dev", "failed"] as const);
  return {
    id,
    journal: id,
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

async function measure(name: string, url: string | undefined): Promise<void> {
  const folder = scratchFolder();
  Object.assign(process.env, homeIn(folder));
  const http = { tokens: { dev: "token-of-dev", admin: "token-of-admin" }, admins: ["admin"] };
  writeFileSync(join(folder, ".mcp.json"), JSON.stringify({ codemode: { store: url, http } }));
  const store = sqlStore(
    url,
    () => DEFAULT_SETTINGS,
    () => {},
  );
  const gateway = await spawnServer(folder);
  const clients = { dev: await signIn(gateway.url, "dev"), admin: await signIn(gateway.url, "admin") };
  const rows = PAGES.map(([title]): string[] => [title]);
  let stored = 0;
  for (const size of SIZES) {
    while (stored < size)
      await store.save(runOf(stored++), [], stored % 500 && stored < size ? "soon" : "now");
    for (const [at, [, viewer, path]] of PAGES.entries()) {
      const time = (): Promise<number> => medianOf(ROUNDS, () => timeMs(() => clients[viewer](path)));
      await time();
      rows[at]!.push(`${figure(await time())} ms`);
    }
  }
  await Promise.all([gateway.stop(), store.close()]);
  printTable([[name, ...SIZES.map((size) => `${figure(size)} runs`)], ...rows]);
}

console.log(`${machine()}\n`);
await measure("SQLite", undefined);
if (process.env.CODEMODE_TEST_POSTGRES) await measure("PostgreSQL", process.env.CODEMODE_TEST_POSTGRES);
