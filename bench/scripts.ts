// What 500 saved scripts add to a gateway's first result, once their signatures are cached.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packageRoot } from "../src/platform/paths.ts";
import { figure, machine, median, printTable, scratchFolder } from "./measure.ts";
import { BareClient } from "./speed/client.ts";
import { codemode, UPSTREAM } from "./speed/contenders.ts";

const ROUNDS = 21;

const cases = [0, 500].map((amount) => {
  const folder = scratchFolder();
  mkdirSync(join(folder, "scripts"));
  for (let n = 0; n < amount; n++) {
    const text = `"""Do job ${n}."""\n\nasync def main(repo: str, days: int = ${n}) -> list[int]:\n    return [days]\n`;
    writeFileSync(join(folder, "scripts", `job_${n}.py`), text);
  }
  const { launch } = codemode(folder, { mcpServers: { up: UPSTREAM }, codemode: { scripts: ["scripts"] } });
  return {
    amount,
    ms: [] as number[],
    launch: { ...launch, env: { ...launch.env, XDG_CACHE_HOME: join(packageRoot, ".cache") } },
  };
});

for (let round = 0; round <= ROUNDS; round++) {
  for (const { launch, ms } of cases) {
    const sinceMs = performance.now();
    const client = await new BareClient(launch).connect();
    // The first round fills the caches.
    await client.call("execute_code", { code: round === 0 ? 'codemode.search("job")' : "await up.add(n=1)" });
    if (round > 0) ms.push(performance.now() - sinceMs);
    await client.close();
    await sleep(200);
  }
}
console.log(`${machine()}\n`);
printTable([
  ["Saved scripts", "First result (ms)"],
  ...cases.map(({ amount, ms }) => [`${amount}`, figure(median(ms))]),
]);
