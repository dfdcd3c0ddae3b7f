import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { toTool } from "../../bench/data.ts";
import { mcpproxySet, modelLabelledSet, quality } from "../../bench/search/quality.ts";
import { searchIn, type SearchOptions } from "../../src/catalog/search/index.ts";
import type { JsonObject } from "../../src/platform/json.ts";
import { dataFolder } from "../support/folders.ts";

const tool = (server: string, name: string, description: string, properties: JsonObject = {}) =>
  toTool(server, { name, description, inputSchema: { type: "object", properties } });

const tools = [
  tool("tracker", "listIssues", "List the issues of a repository."),
  tool("tracker", "list_issue_types", "List issue types. Every issue has one of these issue types."),
  tool("tracker", "delete-branch", "Delete a branch."),
  tool("tracker", "merge_pull_request", "Merge a pull request."),
  tool("tracker", "getHTTPStatus", "Probe an endpoint."),
  tool("browser", "screenshot", "Capture the viewport.", { format: { enum: ["webp", "png"] } }),
  tool("browser", "evaluate", "Evaluate JavaScript."),
  tool("disk", "stat", "Free space of a file system."),
  tool("office", "print", "Imprimer un résumé."),
  tool("天气", "forecast", "获取城市的天气预报"),
  tool("jp", "translate", "テキストを翻訳します"),
  tool("kr", "book", "호텔을 예약합니다"),
];
const search = searchIn(tools);
const names = (query: string, options: Partial<SearchOptions> = {}) =>
  search(query, { limit: 5, ...options }).map((hit) => hit.name);

test.each([
  ["another naming style", "list_issues", "listIssues"],
  ["a full name", "tracker.delete_branch", "delete-branch"],
  ["an acronym inside a name", "http", "getHTTPStatus"],
  ["a plural", "branches", "delete-branch"],
  ["a missing letter", "brnch", "delete-branch"],
  ["swapped letters", "mrege", "merge_pull_request"],
  ["two typos in a long word", "scrennshoot", "screenshot"],
  ["the start of a word", "viewp", "screenshot"],
  ["synonyms", "show tickets", "listIssues"],
  ["an abbreviation of a phrase", "PRs", "merge_pull_request"],
  ["one word written as two", "screen shot", "screenshot"],
  ["two words written as one", "filesystem", "stat"],
  ["a brand in lower case", "javascript", "evaluate"],
  ["a parameter's choice", "webp", "screenshot"],
  ["a server's name", "disk", "stat"],
  ["a word without its accent", "imprimer resume", "print"],
  ["full-width letters", "ｍｅｒｇｅ", "merge_pull_request"],
  ["Chinese", "明天的天气预报", "forecast"],
  ["one Chinese character", "城", "forecast"],
  ["a Chinese verb for an English one", "删除", "delete-branch"],
  ["Japanese", "翻訳", "translate"],
  ["Korean", "호텔 예약", "book"],
])("finds a tool by %s", (_how, query, name) => {
  expect(names(query)[0]).toBe(name);
});

test.each(["", "  ", "?!", "xyzzy plugh", "of the", "constructor __proto__", "龘龘"])(
  "finds nothing for %j",
  (query) => expect(names(query)).toEqual([]),
);

test("filters before it applies the limit", () => {
  expect(names("list issues", { limit: 1, filter: (hit) => hit.name !== "listIssues" })).toEqual([
    "list_issue_types",
  ]);
});

test("takes a catalog with no tools, and a query of any length", () => {
  expect(searchIn([])("list", { limit: 5 })).toEqual([]);
  expect(names("branch ".repeat(1e6))).toEqual(["delete-branch"]);
});

test("finds any tool first by its own name", () => {
  const name = fc.string({ unit: "grapheme" }).map((text) => `x${text}`);
  fc.assert(
    fc.property(name, fc.string({ unit: "binary" }), (written, description) => {
      const added = tool("any", written, description);
      expect(searchIn([...tools, added])(written, { limit: 1 })).toEqual([added]);
    }),
    { seed: 1, numRuns: 100 },
  );
});

describe.skipIf(!dataFolder)("on real catalogs", () => {
  test("keeps its recall", () => {
    expect(quality(mcpproxySet(dataFolder!)).recallAt5).toBeGreaterThan(0.85);
    expect(quality(modelLabelledSet(dataFolder!)).recallAt5).toBeGreaterThan(0.7);
  });
});

test("a search for running SQL finds a SQLite server's query tools before other things that run", () => {
  const others = [
    tool("ci", "run_workflow", "Run a workflow."),
    tool("browser", "run_code", "Run Playwright code."),
  ];
  const sqlite = [
    tool("db", "read_query", "Execute a SELECT query on the SQLite database"),
    tool("db", "write_query", "Execute an INSERT, UPDATE, or DELETE query on the SQLite database"),
    tool("db", "list_tables", "List all tables in the SQLite database"),
  ];
  const hits = searchIn([...tools, ...others, ...sqlite])("run sql", { limit: 2 });
  expect(hits.map(({ name }) => name).toSorted()).toEqual(["read_query", "write_query"]);
});
