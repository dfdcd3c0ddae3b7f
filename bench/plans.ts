// Plans of three shapes and sizes. Time and memory should grow no faster than the plan.
import { fileURLToPath } from "node:url";
import { CodeMode } from "../src/index.ts";
import { figure, machine, printTable, residentMb, scratchFolder } from "./measure.ts";

const UPDATE = 'await up.update_invoice(id=row.id, status="void")';
const SCRIPTS: Record<string, (writes: number) => string> = {
  "A list, then each": (writes) =>
    `for row in await up.list_invoices(count=${writes}): n = (${UPDATE}).id\nn`,
  "Read one, write it": (writes) =>
    `for k in range(${writes}): row = await up.get_invoice(id=k + 1); n = (${UPDATE}).id\nn`,
  "A chain of results": (writes) =>
    `n = 0\nfor _ in range(${writes}): n = (await up.copy_invoice(id=n)).id\nn`,
};

process.env.XDG_STATE_HOME = scratchFolder();
const up = {
  command: process.execPath,
  args: [fileURLToPath(new URL("plans/invoices.mjs", import.meta.url))],
};
const config = { mcpServers: { up }, codemode: { maxCalls: 20_000 } };
const collectGarbage = globalThis.gc!;

async function measure(code: string, writes: number): Promise<number[]> {
  await using codemode = new CodeMode({ config });
  await codemode.execute("await up.get_invoice(id=1)");
  collectGarbage();
  const heapBefore = process.memoryUsage().heapUsed;
  const startMs = performance.now();
  const prompts: { shownMs: number; heapMb: number; answeredMs: number }[] = [];
  const ask = (): { action: "accept" } => {
    const shownMs = performance.now();
    collectGarbage();
    const heapMb = (process.memoryUsage().heapUsed - heapBefore) / 1e6;
    prompts.push({ shownMs, heapMb, answeredMs: performance.now() });
    return { action: "accept" };
  };
  const { output, error } = await codemode.execute(code, { plan: true, ask, timeout: 600 });
  if (output !== writes || prompts.length !== 1) throw error ?? new Error("The plan went wrong.");
  const { shownMs, heapMb, answeredMs } = prompts[0]!;
  return [
    shownMs - startMs,
    performance.now() - answeredMs,
    heapMb,
    Math.max(...residentMb(process.pid).children),
  ];
}

const rows = [["Script", "Writes", "Shown (ms)", "Sent (ms)", "Heap at the prompt (MB)", "Sandbox (MB)"]];
for (const [name, scriptOf] of Object.entries(SCRIPTS)) {
  for (const writes of [1000, 5000, 10_000])
    rows.push([name, ...[writes, ...(await measure(scriptOf(writes), writes))].map(figure)]);
}
console.log(`${machine()}\n`);
printTable(rows);
