// What the benchmarks share: clocks, medians, scratch folders and tables.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

export async function medianOf(rounds: number, measure: () => Promise<number> | number): Promise<number> {
  const values: number[] = [];
  while (values.length < rounds) values.push(await measure());
  return median(values);
}

/** A new folder, removed when this process ends. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "codemode-bench-"));
  process.setMaxListeners(0).on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The resident memory of a process, and of each of its children whose program is `child`. */
export function residentMb(pid: number, child = "deno"): { own: number; children: number[] } {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss=,comm="], { encoding: "utf8" });
  const rows = table.split("\n").map((row) => row.trim().split(/\s+/));
  const megabytes = (row: string[] | undefined): number => Number(row?.[2]) / 1024;
  return {
    own: megabytes(rows.find((row) => Number(row[0]) === pid)),
    children: rows.filter((row) => Number(row[1]) === pid && row[3]?.endsWith(child)).map(megabytes),
  };
}

/** Two significant digits, or all those before the point. */
export function figure(value: number): string {
  return value >= 10 ? Math.round(value).toLocaleString("en-US") : value.toPrecision(2);
}

export function printTable([head = [], ...rows]: string[][]): void {
  for (const cells of [head, head.map(() => "---"), ...rows]) console.log(`| ${cells.join(" | ")} |`);
  console.log();
}

export function machine(): string {
  return `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${process.platform}, Node ${process.versions.node}`;
}
