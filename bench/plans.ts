// A plan at a tenth of `maxCalls` and at all of it. Time and memory should grow no faster than the plan.
import { CodeMode } from "../src/index.ts";
import { figure, machine, printTable, residentMb, scratchFolder } from "./measure.ts";
import { UPSTREAM } from "./speed/contenders.ts";

process.env.XDG_STATE_HOME = scratchFolder();
const config = { mcpServers: { up: { ...UPSTREAM, env: { WRITES: "1" } } } };
await using codemode = new CodeMode({ config });
await codemode.execute("await up.add(n=0)");

const rows = [["Writes", "Collected and shown (ms)", "Sent (ms)", "Gateway after it (MB)"]];
for (const writes of [1000, 10_000]) {
  const code = `n = 0\nfor _ in range(${writes}): n = (await up.add(n=n)).value\nn`;
  const startMs = performance.now();
  let shownMs = NaN;
  const ask = (): { action: "accept" } => ((shownMs = performance.now()), { action: "accept" });
  const { output, error } = await codemode.execute(code, { plan: true, ask, timeout: 600 });
  if (output !== writes) throw error ?? new Error("The plan gave a wrong value.");
  rows.push(
    [writes, shownMs - startMs, performance.now() - shownMs, residentMb(process.pid).own].map(figure),
  );
}
console.log(`${machine()}\n`);
printTable(rows);
