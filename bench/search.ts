// Search quality and speed. Run: CODEMODE_DATA=<folder> npm run bench:search
import { searchIn } from "../src/catalog/search/index.ts";
import { liveMcpBenchSet, mcpproxySet, modelLabelledSet, quality } from "./search/quality.ts";

const dataFolder = process.env.CODEMODE_DATA;
if (!dataFolder) {
  console.error(
    "Set CODEMODE_DATA to the folder that holds catalogs/ and retrieval/. See docs/performance.md.",
  );
  process.exit(2);
}

const tuned = mcpproxySet(dataFolder);
const own = modelLabelledSet(dataFolder);
const tasks = liveMcpBenchSet(dataFolder, "query");

console.log("| Set | Tools | Queries | Recall@5 | Recall@10 | MRR@10 |\n|---|---|---|---|---|---|");
for (const set of [tuned, own, tasks, liveMcpBenchSet(dataFolder, "steps")]) {
  const figures = Object.values(quality(set)).map((figure) => figure.toFixed(3));
  console.log(`| ${[set.name, set.tools.length, set.queries.length, ...figures].join(" | ")} |`);
}

const realTools = [...own.tools, ...tasks.tools];
const queries = [tuned, own, tasks].flatMap((set) => set.queries.map((query) => query.text));

console.log("\n| Tools | Index, ms | Median query, ms | 99th percentile, ms |\n|---|---|---|---|");
for (const size of [1000, 5000]) {
  // Past the real tools, the list repeats them under other server names.
  const tools = Array.from({ length: Math.ceil(size / realTools.length) }, (_, copy) =>
    realTools.map((tool) => ({ ...tool, server: `${tool.server}-${copy}` })),
  ).flat();
  const start = performance.now();
  const search = searchIn(tools.slice(0, size));
  const buildMs = performance.now() - start;
  const times = queries.map((query) => timeMs(() => search(query, { limit: 10 }))).toSorted((a, b) => a - b);
  const percentiles = [0.5, 0.99].map((share) => times[Math.floor(times.length * share)]?.toFixed(2));
  console.log(`| ${[size, buildMs.toFixed(0), ...percentiles].join(" | ")} |`);
}

function timeMs(work: () => void): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}
