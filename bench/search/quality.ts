import { fileURLToPath } from "node:url";
import { searchIn } from "../../src/catalog/search/index.ts";
import type { JsonObject } from "../../src/platform/json.ts";
import { fullName, type Tool } from "../../src/core/source.ts";
import { catalogTools, readData, toTool } from "../data.ts";

export interface RetrievalSet {
  name: string;
  tools: Tool[];
  /** A need is met by any one of its tools, given by their full names. */
  queries: { text: string; needs: string[][] }[];
}

interface FlatTool {
  server: string;
  tool: string;
  description: string;
  schema?: JsonObject;
  inputSchema?: JsonObject;
}

export function mcpproxySet(dataFolder: string): RetrievalSet {
  type Query = { query: string; labels: { tool_id: string; relevance: number }[] };
  const { queries } = readData<{ queries: Query[] }>(
    dataFolder,
    "retrieval/mcpproxy/retrieval_golden_v1.json",
  );
  return {
    name: "mcpproxy",
    tools: flatTools(dataFolder, "retrieval/mcpproxy/corpus_v2.tools.json"),
    queries: queries.map(({ query, labels }) => ({
      text: query,
      needs: labels.filter((label) => label.relevance > 0).map((label) => [nameOf(label.tool_id)]),
    })),
  };
}

/** Its tasks need several tools each. The query is a task's wording, or its authors' list of steps. */
export function liveMcpBenchSet(dataFolder: string, field: "query" | "steps"): RetrievalSet {
  type Task = { query: string; steps: string; gold: string[][] };
  const tasks = readData<Task[]>(dataFolder, "retrieval/livemcpbench/tasks.json");
  return {
    name: `LiveMCPBench, ${field === "query" ? "task" : "steps"}`,
    tools: flatTools(dataFolder, "retrieval/livemcpbench/tools_flat_527.json"),
    queries: tasks
      .filter((task) => task.gold.length > 0)
      .map((task) => ({ text: task[field], needs: task.gold.map((ids) => ids.map(nameOf)) })),
  };
}

export function modelLabelledSet(dataFolder: string): RetrievalSet {
  const labels = readData<Record<string, string[]>>(
    fileURLToPath(new URL("model-labelled.json", import.meta.url)),
  );
  return {
    name: "model-labelled",
    tools: catalogTools(dataFolder),
    queries: Object.entries(labels).map(([text, names]) => ({ text, needs: [names] })),
  };
}

/** Means over the queries. Recall is the share of a query's needs that its first hits meet. */
export function quality({
  tools,
  queries,
}: RetrievalSet): Record<"recallAt5" | "recallAt10" | "mrr", number> {
  const search = searchIn(tools);
  const ranks = queries.map(({ text, needs }) => {
    const hits = search(text, { limit: 10 }).map(fullName);
    return needs.map((names) => hits.findIndex((hit) => names.includes(hit)) + 1 || Infinity);
  });
  const recallAt = (depth: number): number =>
    mean(ranks.map((ofQuery) => mean(ofQuery.map((rank) => Number(rank <= depth)))));
  return {
    recallAt5: recallAt(5),
    recallAt10: recallAt(10),
    mrr: mean(ranks.map((ofQuery) => 1 / Math.min(...ofQuery))),
  };
}

function flatTools(dataFolder: string, file: string): Tool[] {
  return readData<{ tools: FlatTool[] }>(dataFolder, file).tools.map(
    ({ server, tool, description, ...rest }) =>
      toTool(server, { name: tool, description, inputSchema: rest.inputSchema ?? rest.schema ?? {} }),
  );
}

function nameOf(toolId: string): string {
  return toolId.replace(":", ".");
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
