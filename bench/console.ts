// How quickly the console's runs page answers as the store grows, and its review page as a plan does.
// The review page needs Chromium. With the argument `review`, only that page is measured.
// The rows for PostgreSQL need its URL in CODEMODE_TEST_POSTGRES, which `source .ci/postgres` sets.
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Browser, Page } from "playwright-core";
import type { RunRecord } from "../src/core/records.ts";
import { DEFAULT_SETTINGS } from "../src/core/settings.ts";
import { RunStore } from "../src/ledger/store.ts";
import { signIn } from "../test/doors/console/client.ts";
import { connectClient, spawnServer } from "../test/doors/http/serving.ts";
import { launchChromium, signInWithToken } from "../test/suites/console/browser.ts";
import { newDatabase } from "../test/suites/replicas/postgres.ts";
import { figure, machine, median, medianOf, printTable, scratchFolder, timeMs } from "./measure.ts";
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

const PLAN_SIZES = [1000, 5000, 10_000];
const PLAN_ROUNDS = 5;
const SCRIPT = `for each in await billing.list_invoices():
    await billing.update_invoice(id=each["id"], amount=round(each["amount"]), status="overdue")`;

/** The processor time that the page takes for `work`. Unlike the time on the clock, other programs do not add to it. */
async function busyMs(page: Page, work: () => Promise<unknown>): Promise<number> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  await work();
  await page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))");
  const { metrics } = await devtools.send("Performance.getMetrics");
  await devtools.detach();
  return 1000 * metrics.find(({ name }) => name === "TaskDuration")!.value;
}

async function measurePage(page: Page, size: number): Promise<Record<string, number>> {
  const inPage = (script: string): Promise<number> => busyMs(page, () => page.evaluate(script));
  const find = (selector: string): string => `document.querySelector("${selector}")`;
  const filter = (text: string): Promise<number> =>
    inPage(`Object.assign(${find("[type=search]")}, { value: "${text}" }).dispatchEvent(new Event("input"))`);
  const tick = (): Promise<number> => inPage(`${find("tbody input")}.click()`);

  const shown = await busyMs(page, async () => {
    await page.evaluate('location.hash = "#/approvals"');
    await page.locator(".decision").waitFor();
  });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("HeapProfiler.collectGarbage");
  const { usedSize } = await devtools.send("Runtime.getHeapUsage");
  let round = 0;
  const figures = {
    "Showing it, ms": shown,
    "The page's heap, MB": usedSize / 1e6,
    "The first key in the filter, ms": await filter("a"),
    "A later key, ms": await medianOf(PLAN_ROUNDS, () => filter(`inv-00${round++}`)),
  };
  await filter("");
  const ticked = await medianOf(PLAN_ROUNDS, tick);
  for (let presses = 0; presses < size / 1000; presses++) await inPage(`${find(".rest")}.click()`);
  return {
    ...figures,
    "A tick, ms": ticked,
    "A tick with all rows unfolded, ms": await medianOf(PLAN_ROUNDS, tick),
  };
}

async function measurePlan(browser: Browser, size: number): Promise<Record<string, number>> {
  const folder = scratchFolder();
  const billing = {
    command: process.execPath,
    args: [resolve("test/fixtures/servers/billing.mjs"), `${size}`],
  };
  const codemode = {
    maxCalls: 2 * size,
    timeout: 300,
    replyWithin: 300,
    http: { tokens: { dev: "token-of-dev" } },
  };
  writeFileSync(join(folder, ".mcp.json"), JSON.stringify({ mcpServers: { billing }, codemode }));
  const gateway = await spawnServer(folder, homeIn(folder));
  try {
    const { client, call } = await connectClient(gateway.url, { token: "token-of-dev" });
    const { isError, content } = await call({ code: SCRIPT, plan: true });
    if (isError) throw new Error(content[0].text);
    await client.close();
    const api = await signIn(gateway.url, "dev");
    const [{ id }] = await api("questions");
    const ofApi = {
      "A poll, ms": await medianOf(PLAN_ROUNDS, () => timeMs(() => api("questions"))),
      "Fetching the plan, ms": await medianOf(3, () => timeMs(() => api(`questions/${id}`))),
    };
    await using page = await browser.newPage();
    await signInWithToken(page, gateway.url.replace(/mcp$/, "console#/accounts"), "dev");
    return { ...ofApi, ...(await measurePage(page, size)) };
  } finally {
    await gateway.stop();
  }
}

async function measureReviewPage(): Promise<void> {
  await using browser = await launchChromium();
  const columns: Record<string, number>[] = [];
  for (const size of PLAN_SIZES) columns.push(await measurePlan(browser, size));
  printTable([
    ["The review page", ...PLAN_SIZES.map((size) => `${figure(size)} writes`)],
    ...Object.keys(columns[0]!).map((title) => [title, ...columns.map((column) => figure(column[title]!))]),
  ]);
}

console.log(`${machine()}\n`);
if (process.argv[2] !== "review") {
  await measure("SQLite");
  if (process.env.CODEMODE_TEST_POSTGRES) await measure("PostgreSQL", newDatabase);
}
await measureReviewPage();
