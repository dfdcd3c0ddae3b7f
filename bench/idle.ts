// What codemode holds after five idle minutes with the default settings, and how soon the next script has its variables.
import { setTimeout as sleep } from "node:timers/promises";
import { figure, machine, printTable, scratchFolder, timeMs } from "./measure.ts";
import { familyOf, isSandbox } from "./processes.ts";
import { BareClient } from "./speed/client.ts";
import { codemode } from "./speed/contenders.ts";
import type { Work } from "./speed/works.ts";

const IDLE_MS = 5 * 60_000;
const [TARGET_MB, TARGET_MS] = [90, 1000];
const USES: Record<string, Work[]> = {
  "One call": ["first"],
  "5,000 calls and three results of 10 MB": [
    "calls",
    "calls",
    "calls",
    "calls",
    "calls",
    "large",
    "large",
    "large",
  ],
};

const clients: BareClient[] = [];
for (const works of Object.values(USES)) {
  const contender = codemode(scratchFolder());
  const client = await new BareClient(contender.launch).connect();
  for (const work of works) await contender.perform(client, work);
  await client.call("execute_code", { code: 'rows = [{"n": n} for n in range(1000)]\nNone' });
  clients.push(client);
}
await sleep(IDLE_MS);

const table = [["Before the five minutes", "Sandboxes", "All of codemode's processes", "The next script"]];
for (const [at, title] of Object.keys(USES).entries()) {
  const client = clients[at]!;
  const own = familyOf(client.pid).filter(({ command }) => !command.includes("upstream.mjs"));
  const [sandboxes, megabytes] = [
    own.filter(isSandbox).length,
    own.reduce((sum, each) => sum + each.megabytes, 0),
  ];
  let reply = "";
  const ms = await timeMs(async () => (reply = await client.call("execute_code", { code: "len(rows)" })));
  if (reply !== "1000") throw new Error(`The variables did not come back: ${reply}`);
  table.push([title, `${sandboxes}`, `${figure(megabytes)} MB`, `${figure(ms)} ms`]);
  if (sandboxes > 0 || megabytes > TARGET_MB || ms > TARGET_MS) process.exitCode = 1;
  await client.close();
}
console.log(`${machine()}\n`);
printTable(table);
