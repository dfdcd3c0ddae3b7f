// File work in the sandbox against native Python: `npm run bench:files`. Needs `python3`.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MB } from "../src/core/limits.ts";
import { CodeMode } from "../src/index.ts";
import { medianOf, scratchFolder, timeMs } from "./measure.ts";

const ROUNDS = 5;
const WORKLOADS = {
  read_whole: "Read 100 MB as bytes",
  read_text: "Read 100 MB as text",
  read_lines: "Read 100 MB line by line",
  write_flushed_lines: "Write and flush 10,000 lines",
  write_small_files: "Write 1,000 small files",
  walk_tree: "os.walk over 10,000 files",
};
const SEARCHES = { search_files: "*7.txt", search_content: "needle 7$" };

const workloads = readFileSync(new URL("files.py", import.meta.url), "utf8");

function fill(folder: string): void {
  writeFileSync(join(folder, "big.txt"), Buffer.alloc(100 * MB, `${"x".repeat(79)}\n`));
  mkdirSync(join(folder, "small"));
  for (let number = 0; number < 10_000; number++) {
    const branch = join(folder, "tree", String(number % 100));
    mkdirSync(branch, { recursive: true });
    writeFileSync(join(branch, `${number}.txt`), `${"some text\n".repeat(200)}needle ${number}\n`);
  }
}

function inNativePython(folder: string, workload: string): number {
  const input = `${workloads}\nprint(measure(${JSON.stringify(folder)}, "${workload}"))`;
  return Number(execFileSync("python3", ["-"], { input, encoding: "utf8" }));
}

async function execute(codemode: CodeMode, code: string): Promise<unknown> {
  const { output, error } = await codemode.execute(code);
  if (error) throw new Error(error.message);
  return output;
}

const folder = scratchFolder();
const codemode = new CodeMode({ config: { codemode: { outputDir: folder } } });
try {
  fill(folder);
  await execute(codemode, workloads);
  console.log("| Work | Native (ms) | Sandbox (ms) | Ratio |\n| --- | --- | --- | --- |");
  for (const [workload, title] of Object.entries(WORKLOADS)) {
    const native = await medianOf(ROUNDS, () => inNativePython(folder, workload));
    const sandbox = await medianOf(ROUNDS, async () =>
      Number(await execute(codemode, `measure(".", "${workload}")`)),
    );
    console.log(
      `| ${title} | ${native.toFixed(0)} | ${sandbox.toFixed(0)} | ${(sandbox / native).toFixed(1)} |`,
    );
  }
  for (const [tool, pattern] of Object.entries(SEARCHES)) {
    const sandbox = await medianOf(ROUNDS, () =>
      timeMs(() => execute(codemode, `len(await workspace.${tool}("${pattern}", "tree"))`)),
    );
    console.log(`| workspace.${tool} over 10,000 files | | ${sandbox.toFixed(0)} | |`);
  }
} finally {
  await codemode.close();
}
