// What an API costs: a start with GitHub's description cached, and a call beside a bare `fetch`.
// `source .ci/descriptions` fetches the description. Calls go to a server on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packageRoot } from "../src/platform/paths.ts";
import { figure, machine, median, printTable, residentMb, scratchFolder, timeMs } from "./measure.ts";
import { BareClient } from "./speed/client.ts";
import { codemode } from "./speed/contenders.ts";

const ROUNDS = 9;
const CALLS = 1000;
const server = spawn(process.execPath, [join(packageRoot, "bench/speed/api-server.mjs")]);
process.on("exit", () => server.kill());
const baseUrl = String((await once(server.stdout, "data"))[0]).trim();
const openapi = join(
  process.env.CODEMODE_DESCRIPTIONS ?? join(packageRoot, ".cache/descriptions"),
  "github.json",
);
const CALL = 'await github.users_get_by_username(username="a")';

function start(apis: object | undefined): () => Promise<BareClient> {
  const { launch } = codemode(scratchFolder(), { mcpServers: {}, codemode: { apis } });
  const env = { ...launch.env, XDG_CACHE_HOME: join(packageRoot, ".cache") };
  return () => new BareClient({ ...launch, env }).connect();
}
const withApi = start({
  github: { openapi, baseUrl, headers: { Authorization: "Bearer not-a-real-token" } },
});
const cases = [
  { title: "No API", start: start(undefined), code: "1" },
  { title: "GitHub, an empty script", start: withApi, code: "1" },
  { title: "GitHub, one call", start: withApi, code: CALL },
].map((each) => ({ ...each, ms: [] as number[], mb: [] as number[] }));

// The first round fills the caches.
for (let round = 0; round <= ROUNDS; round++) {
  for (const each of cases) {
    const sinceMs = performance.now();
    const client = await each.start();
    await client.call("execute_code", { code: each.code });
    const ms = performance.now() - sinceMs;
    await sleep(1500);
    if (round > 0) each.ms.push(ms);
    if (round > 0) each.mb.push(residentMb(client.pid).own);
    await client.close();
  }
}

const client = await withApi();
const [bare, ours] = [[] as number[], [] as number[]];
for (let round = 0; round < ROUNDS; round++) {
  bare.push(
    await timeMs(async () => {
      for (let call = 0; call < CALLS; call++) await (await fetch(`${baseUrl}/users/a`)).json();
    }),
  );
  ours.push(await timeMs(() => client.call("execute_code", { code: `for _ in range(${CALLS}): ${CALL}` })));
}
await client.close();
server.kill();

console.log(`${machine()}\n`);
printTable([
  ["Config", "First result (ms)", "Gateway (MB)"],
  ...cases.map(({ title, ms, mb }) => [title, figure(median(ms)), figure(median(mb))]),
]);
printTable([
  ["A bare fetch (ms)", "A call from a script (ms)"],
  [bare, ours].map((samples) => figure(median(samples) / CALLS)),
]);
