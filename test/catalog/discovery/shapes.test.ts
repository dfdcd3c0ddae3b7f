import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { sampleOf } from "../../../src/catalog/result-sample.ts";
import { type Json, stringifyJson } from "../../../src/platform/json.ts";
import { userFolders } from "../../../src/platform/paths.ts";
import type { ToolResult } from "../../../src/core/source.ts";
import { unwrap } from "../../../src/runs/dispatch/unwrap.ts";
import { ask, integer, ListedSource, object, registryOf, type ToolSpec } from "./harness.ts";

const folder = join(userFolders().state, "shapes");
beforeEach(() => rmSync(folder, { recursive: true, force: true }));

const textResult = (...texts: string[]): ToolResult => ({
  content: texts.map((text) => ({ type: "text", text })),
});
const storedFile = () => join(folder, readdirSync(folder)[0]!);
const wrapped = object({ result: { type: "array", items: integer } }, ["result"], {
  "x-fastmcp-wrap-result": true,
});

/** A gateway with one tool. */
function gateway(spec: Partial<ToolSpec> = {}) {
  const source = new ListedSource("crm", [{ name: "list_invoices", ...spec }]);
  const registry = registryOf(source);
  const tool = source.known!.tools[0]!;
  return {
    tool,
    registry,
    learn: (...values: Json[]) =>
      values.forEach((value) => registry.learn(tool, textResult(stringifyJson(value)))),
    shape: (): Promise<string | null> => ask(registry, "shape", { server: "crm", tool: "list_invoices" }),
  };
}

async function shapeAfter(...values: Json[]) {
  const { learn, shape, registry } = gateway();
  learn(...values);
  registry.close();
  return shape();
}

test.each<[Json[], string | null]>([
  [[], null],
  [["plain"], "str"],
  [[{ invoices: [{ id: 2n ** 60n, paid: true }] }], '{"invoices": list[{"id": int, "paid": bool}]}'],
  [
    [
      [
        { sku: "a", colour: "red" },
        { sku: "b", colour: "blue" },
      ],
    ],
    'list[{"sku": str, "colour": str}]',
  ],
  [[{ temperature: 20.5, conditions: "dry" }], '{"temperature": float, "conditions": str}'],
  [
    [
      { total: 1, next: null, rows: [] },
      { total: 1.5, next: "a", rows: [1], note: "" },
    ],
    '{"total": float, "next": str | None, "rows": list[int], "note"?: str}',
  ],
  [
    [[{ id: 1, s3_key: "a", sha256: "b", SKU: "c", "@odata.type": "d", "Due Date": 1 }]],
    'list[{"id": int, "s3_key": str, "sha256": str, "SKU": str, "@odata.type": str, str: int}]',
  ],
])("%o has the shape %s", async (values, shape) => expect(await shapeAfter(...values)).toBe(shape));

test.each<[Json, string]>([
  [{ zelda: 3, yusuf: 5 }, "dict[str, int]"],
  [{ zelda: { age: 3 } }, 'dict[str, {"age": int}]'],
  [{ "zelda@example.com": 1, "yusuf@example.com": "a" }, "dict[str, int | str]"],
  [{ "2031-01-05": 1, total: 1 }, "dict[str, int]"],
  [
    { count: 1, users: { U024BE7LH: { name: "zelda" } } },
    '{"count": int, "users": dict[str, {"name": str}]}',
  ],
  [{ rates: { EUR: 1.1, CHF: 0.9 } }, '{"rates": dict[str, float]}'],
  [{ "src/zelda.ts": "x", "zelda.md": "y" }, "dict[str, str]"],
  [[{ zelda: 1 }, { yusuf: 2 }], "list[dict[str, int]]"],
  [
    [
      { zelda: 1, yusuf: 2 },
      { zelda: 3, yusuf: 4 },
    ],
    "list[dict[str, int]]",
  ],
  [{ a: 1, zeldaKqWmXnRtYbVcZs: "x", name: "n" }, '{"a": int, "name": str, str: str}'],
])("the keys of %j are data", async (value, shape) => {
  expect(await shapeAfter(value)).toBe(shape);
  expect(readFileSync(storedFile(), "utf8")).not.toMatch(/zelda|yusuf|2031|U024|EUR/);
});

test.each<[ToolResult, Partial<ToolSpec>?]>([
  [textResult("007")],
  [textResult("[not json")],
  [textResult(' {"a": 1}')],
  [textResult('{"a": 1}', '{"a": 2}')],
  [textResult('{"a": 1}', "and more")],
  [{ content: [] }],
  [{ content: [{ type: "image", data: "" }] }],
  [{ ...textResult("[1]"), structuredContent: null }],
  [{ ...textResult("x"), structuredContent: { result: [1] } }],
  [{ content: [], structuredContent: { result: [1] } }, { outputSchema: wrapped }],
])("%j is sampled as a script gets it", (result, spec) => {
  const { tool } = gateway(spec);
  const { result: reply, body } = unwrap(tool, result, 100);
  const isText = reply.kind === "text" || /not json|and more/.test(String(body));
  expect(sampleOf(tool, result)).toEqual(isText ? "" : JSON.parse(String(body)));
});

test("a declared shape wins, without its wrapper, unless it says nothing", async () => {
  const [declared, vague] = [
    gateway({ outputSchema: wrapped }),
    gateway({ outputSchema: { type: "object" } }),
  ];
  for (const { learn } of [declared, vague]) learn({ id: 1 });
  expect([await declared.shape(), await vague.shape()]).toEqual(["list[int]", '{"id": int}']);
});

test("errors teach nothing", async () => {
  const { registry, tool, shape } = gateway();
  registry.learn(tool, { ...textResult('{"error": 1}'), isError: true });
  expect(await shape()).toBeNull();
});

test("of a long text only the start is read, up to a whole item", async () => {
  const row = JSON.stringify({ id: 1, text: 'a, "]} \\', tags: ["x", "y"] });
  const { registry, tool, shape } = gateway();
  registry.learn(tool, textResult(`{"total": 1, "rows": [${`${row},`.repeat(50_000)} never read`));
  expect(await shape()).toBe('{"total": int, "rows": list[{"id": int, "text": str, "tags": list[str]}]}');
});

test("few of 10,000 results are looked at", () => {
  const { registry, tool } = gateway();
  let looks = 0;
  const result = Object.defineProperty(textResult(), "structuredContent", { get: () => ({ id: ++looks }) });
  for (let call = 0; call < 10_000; call++) registry.learn(tool, result);
  expect(looks).toBeLessThan(20);
});

describe("on disk", () => {
  test("gateways side by side add to each other, and a later one knows it all", async () => {
    const [first, second] = [gateway(), gateway()];
    first.learn({ id: 1, name: "a" });
    second.learn({ id: 1, email: "b" });
    first.registry.close();
    second.registry.close();
    expect(await ask(gateway().registry, "describe", { name: "crm.list_invoices" })).toContain(
      'Returns: {"id": int, "name"?: str, "email"?: str}',
    );
  });

  test("a tool that has changed starts afresh", async () => {
    await shapeAfter({ id: 1 });
    expect(await gateway({ description: "Now different." }).shape()).toBeNull();
  });

  test("a file that the first release wrote opens whole, and is added to", async () => {
    cpSync(new URL("../../fixtures/released/shapes", import.meta.url), folder, { recursive: true });
    const fields =
      '"total": float, "next": str | None, "invoices": list[{"id": int, "paid": bool, "note"?: str}]';
    expect(await gateway().shape()).toBe(`{${fields}, "rates": dict[str, float]}`);
    await shapeAfter({ total: 1, next: null, invoices: [], page: 2 });
    expect(await gateway().shape()).toBe(`{${fields}, "rates"?: dict[str, float], "page"?: int}`);
  });

  test.each([
    "",
    "null",
    "[]",
    "{}",
    '{"version": 1}',
    '{"shape": {"type": ["string"]}}',
    '{"version": 1, "shape": {}}',
    '{"version": 1, "shape": {"type": 5}}',
    '{"version": 1, "shape": {"type": ["array"], "items": {}}}',
    '{"version": 1, "shape": {"type": ["object"], "properties": {"id": null}}}',
  ])("the damaged file %j is skipped, and then rebuilt", async (text) => {
    await shapeAfter({ id: 1 });
    writeFileSync(storedFile(), text);
    expect(await gateway().shape()).toBeNull();
    await shapeAfter({ name: "a" });
    expect(await gateway().shape()).toBe('{"name": str}');
  });

  test("a file of another version is left alone", async () => {
    await shapeAfter({ id: 1 });
    writeFileSync(storedFile(), '{"version": 2}');
    expect(await shapeAfter({ name: "a" })).toBe('{"name": str}');
    expect(readFileSync(storedFile(), "utf8")).toBe('{"version": 2}');
  });

  test("a folder that cannot be written costs only the saving", async () => {
    await shapeAfter({ id: 1 });
    rmSync(folder, { recursive: true });
    writeFileSync(folder, "");
    expect(await shapeAfter({ name: "a" })).toBe('{"name": str}');
  });
});
