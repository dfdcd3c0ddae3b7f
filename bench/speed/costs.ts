// What only codemode is measured on: starts, memory, the interpreter and the audit log.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { packageRoot } from "../../src/platform/paths.ts";
import { figure, median, medianOf, printTable, residentMb, scratchFolder, timeMs } from "../measure.ts";
import { BareClient } from "./client.ts";
import { codemode, type Contender } from "./contenders.ts";
import { SETTLE_MS } from "./race.ts";

const AUDIT_PAIRS = 31;
const pythonWork = readFileSync(new URL("python.py", import.meta.url), "utf8");

export async function printCosts(): Promise<void> {
  const [usual, bare] = [
    codemode(scratchFolder()),
    codemode(scratchFolder(), { codemode: { audit: false, maxJournalSize: 1 } }),
  ];
  const startMs = async (contender: Contender): Promise<number> => {
    const sinceMs = performance.now();
    const opened = await started(contender);
    const ms = performance.now() - sinceMs;
    await opened.close();
    return ms;
  };
  const firstStartMs = await medianOf(5, () => startMs(codemode(scratchFolder())));
  const laterStartMs = await medianOf(5, () => startMs(usual));
  const client = await started(usual);
  await sleep(SETTLE_MS);
  const memory = residentMb(client.pid);

  const coldCallsMs = await timeMs(() => usual.perform(client, "calls"));
  let sessions = 0;
  const newSessionMs = await medianOf(5, async () => {
    await sleep(SETTLE_MS);
    return timeMs(() => client.call("execute_code", { code: "1", session: `new-${++sessions}` }));
  });
  const bareClient = await started(bare);
  await bare.perform(bareClient, "calls");
  await sleep(SETTLE_MS);
  const auditCosts: number[] = [];
  while (auditCosts.length < AUDIT_PAIRS) {
    const withMs = await timeMs(() => usual.perform(client, "calls"));
    auditCosts.push(withMs / (await timeMs(() => bare.perform(bareClient, "calls"))) - 1);
  }
  const pythonMs = await medianOf(5, async () =>
    Number(await client.call("execute_code", { code: `${pythonWork}\nmeasure()` })),
  );
  await Promise.all([client.close(), bareClient.close()]);

  printTable([
    ["Measure", "Result"],
    [
      "The very first result, with an empty cache",
      `${figure(firstStartMs)} ms, ${(firstStartMs / laterStartMs).toFixed(1)}× a later start`,
    ],
    ["A cold `loadPyodide`, for comparison", `${figure(await medianOf(3, coldPyodideMs))} ms`],
    ["A new session's first reply, from a spare", `${figure(newSessionMs)} ms`],
    ["The first 1,000 calls of a new gateway", `${figure(coldCallsMs)} ms`],
    ["The gateway at rest", `${figure(memory.own)} MB`],
    ["Its session and its spare at rest", `${memory.children.map(figure).join(" and ")} MB`],
    ["Audit log and full journal, on 1,000 calls", `${Math.round(100 * median(auditCosts))}% more time`],
    ["Plain Python", `${figure(pythonMs)} ms${await againstNative(pythonMs)}`],
  ]);
}

async function started(contender: Contender): Promise<BareClient> {
  const client = await new BareClient(contender.launch).connect();
  await contender.perform(client, "first");
  return client;
}

function coldPyodideMs(): Promise<number> {
  const args = ["-e", 'require("pyodide").loadPyodide()'];
  return timeMs(async () => execFileSync(process.execPath, args, { cwd: packageRoot }));
}

async function againstNative(sandboxMs: number): Promise<string> {
  const python = (input: string): string =>
    execFileSync(process.env.PYTHON ?? "python3", ["-"], { input, encoding: "utf8" }).trim();
  try {
    const version = python("import platform\nprint(platform.python_version())");
    const nativeMs = await medianOf(5, () => Number(python(`${pythonWork}\nmeasure()\nprint(measure())`)));
    return `, ${figure(sandboxMs / nativeMs)}× native CPython ${version}`;
  } catch {
    return " (no python3 to compare with)";
  }
}
