// What a local tool's call costs: `npm run bench:local [CALLS]`.
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { CodeMode } from "../src/index.ts";
import { median, scratchFolder } from "./measure.ts";

const CALLS = Number(process.argv[2] ?? 20);
const TARGET_MS = 60;
/** Long enough for a spare to start and warm up. */
const REST_MS = 1500;
const TOOLS = [
  ["Python", "local/add.py:add", false],
  ["Python, warm", "local/add.py:add", true],
  ["TypeScript", "local/add.ts:add", false],
  ["TypeScript, warm", "local/add.ts:add", true],
] as const;

async function timeMs(codemode: CodeMode, code: string, expected: number): Promise<number> {
  const startMs = performance.now();
  const { output, error } = await codemode.execute(code, { timeout: 600 });
  if (output !== expected) throw new Error(error?.message ?? "The tool gave a wrong sum.");
  return performance.now() - startMs;
}

async function restedMs(codemode: CodeMode, code: string): Promise<{ median: number; slowest: number }> {
  const times: number[] = [];
  while (times.length < CALLS) {
    await setTimeout(REST_MS);
    times.push(await timeMs(codemode, code, 3));
  }
  return {
    median: median(times),
    slowest: Math.max(...times),
  };
}

async function measure(entrypoint: string, warm: boolean, outputDir: string): Promise<number[]> {
  const cwd = fileURLToPath(new URL(".", import.meta.url));
  await using codemode = new CodeMode({
    config: { codemode: { outputDir } },
    tools: [{ entrypoint, warm }],
    cwd,
  });
  const call = "await local.add(a=1, b=2)";
  await timeMs(codemode, call, 3);
  const rested = await restedMs(codemode, call);
  const rate = async (code: string): Promise<number> => {
    await setTimeout(REST_MS);
    return CALLS / ((await timeMs(codemode, code, 3 * CALLS)) / 1000);
  };
  return [
    rested.median,
    rested.slowest,
    await rate(`sum([${call} for _ in range(${CALLS})])`),
    await rate(`import asyncio\nsum(await asyncio.gather(*(local.add(a=1, b=2) for _ in range(${CALLS}))))`),
  ];
}

const folder = scratchFolder();
console.log(
  "| Tool | With a spare, median (ms) | Slowest (ms) | One after another (calls/s) | Gathered (calls/s) |",
);
console.log("| --- | --- | --- | --- | --- |");
for (const [language, entrypoint, warm] of TOOLS) {
  const figures = await measure(entrypoint, warm, folder);
  console.log(`| ${language} | ${figures.map((figure, at) => figure.toFixed(at < 2 ? 0 : 1)).join(" | ")} |`);
  if (!((figures[0] ?? NaN) < TARGET_MS)) {
    console.error(`A ${language} call misses the target of ${TARGET_MS} ms.`);
    process.exitCode = 1;
  }
}
