// The gateway's heap while thousands of callers with JWTs come and go. Each lists the tools. Every twelfth also opens
// the console, connects an account of their own, and runs a script that uses it.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { SECRET_KEY } from "../test/doors/console/client.ts";
import { ask, connectAccount, startIssuer } from "../test/doors/http/crowd.ts";
import { spawnServer } from "../test/doors/http/serving.ts";
import { machine, printTable, scratchFolder } from "./measure.ts";
import { homeIn } from "./speed/contenders.ts";

/** The gateway has as many callers as it keeps after about 3,800. */
const CROWDS = [1000, 3000, 6000, 9000];
const ACTIVE_EVERY = 12;
/** Longer than the gateway takes to notice that callers have left. */
const SETTLE_MS = 2500;

/** An API whose description is also its answer to every call. Gives its entry. */
async function startApi(): Promise<object> {
  const paths = { "/me": { get: { operationId: "me", responses: { 200: { description: "The caller." } } } } };
  const description = JSON.stringify({ openapi: "3.1.0", info: { title: "crm", version: "1" }, paths });
  const server = createServer((_request, response) =>
    response.setHeader("content-type", "application/json").end(description),
  );
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const headers = { "X-Key": "${caller:KEY}" };
  return { openapi: `${baseUrl}/openapi.json`, baseUrl, credentials: "caller", headers };
}

const { jwt, tokenOf } = await startIssuer();
const folder = scratchFolder();
const http = { jwt, secretKeys: [SECRET_KEY] };
const settings = { http, apis: { crm: await startApi() }, maxTotalSessions: 2 };
writeFileSync(join(folder, ".mcp.json"), JSON.stringify({ codemode: settings }));
const probe = pathToFileURL(join(import.meta.dirname, "callers/heap.mjs"));
const NODE_OPTIONS = `--expose-gc --import ${probe.href}`;
const gateway = await spawnServer(folder, { ...homeIn(folder), NODE_OPTIONS });

async function visit(number: number): Promise<void> {
  const token = await tokenOf(`caller ${number}`);
  await ask(gateway.url, token, "tools/list");
  if (number % ACTIVE_EVERY !== 0) return;
  const page = await connectAccount(gateway.url, token, "crm");
  await page("sources");
  await ask(gateway.url, token, "tools/call", {
    name: "execute_code",
    arguments: { code: "await crm.me()" },
  });
}

async function heapMb(): Promise<number> {
  await sleep(SETTLE_MS);
  gateway.logs.length = 0;
  process.kill(gateway.pid, "SIGUSR2");
  while (!gateway.logs.some((line) => line.heapMb)) await sleep(50);
  return gateway.logs.find((line) => line.heapMb).heapMb;
}

const rows = [["Callers so far", "Heap after collection (MB)"]];
try {
  let number = 0;
  for (const crowd of CROWDS) {
    while (number < crowd) await visit(number++);
    rows.push([crowd.toLocaleString("en-US"), (await heapMb()).toFixed(1)]);
  }
} finally {
  await gateway.stop();
}
console.log(`${machine()}\n`);
printTable(rows);
