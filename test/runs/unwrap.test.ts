import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isNestedPast } from "../../src/platform/json.ts";
import type { ToolResult } from "../../src/core/source.ts";
import { unwrap } from "../../src/runs/dispatch/unwrap.ts";

const tool = { server: "crm", name: "find" };
const image = { type: "image", mimeType: "image/png", data: "AA==" };
const texts = (...all: string[]): ToolResult => ({ content: all.map((text) => ({ type: "text", text })) });

function unwrapped(result: ToolResult, maxNesting = 200, outputSchema?: { [key: string]: boolean }) {
  const reply = unwrap({ ...tool, outputSchema }, result, maxNesting);
  return { ...reply.result, body: Buffer.from(reply.body).toString() };
}

test.each([
  ["a JSON object, as it was written", texts(' {"n": 1.0}'), { kind: "json", body: ' {"n": 1.0}' }],
  ["a number in text", texts("007"), { kind: "text", body: "007" }],
  ["several texts", texts("a", "{}"), { kind: "text", body: "a\n{}" }],
  ["a list sent item by item", texts("{}", "[1]"), { kind: "json", body: "[{},[1]]" }],
  ["structured content before text", { ...texts("no"), structuredContent: 0 }, { kind: "json", body: "0" }],
  ["text beside a structured null", { ...texts("a"), structuredContent: null }, { kind: "text", body: "a" }],
  [
    "a large integer",
    { content: [], structuredContent: [2n ** 53n + 1n] },
    { kind: "json", body: "[9007199254740993]" },
  ],
  ["no content", { content: [] }, { kind: "json", body: "null" }],
  ["only an image", { content: [image] }, { kind: "blocks", body: JSON.stringify([image]) }],
  [
    "text without its image",
    { content: [...texts("a").content, image] },
    { kind: "text", body: "a", extras: ["image"] },
  ],
])("gives %s", (_what, result, expected) => {
  expect(unwrapped(result)).toEqual(expected);
});

test.each(["Иванов, Петров", "张三, 李四"])(
  "the text %s is kept where the structured content lacks it",
  (text) => {
    expect(unwrapped({ ...texts(text), structuredContent: { took_ms: 4 } }).extras).toEqual(["text"]);
    expect(unwrapped({ ...texts(text), structuredContent: { names: text } }).extras).toBeUndefined();
  },
);

test("takes FastMCP's wrapper off only where the schema marks it", () => {
  const result = { content: [], structuredContent: { result: [1, 2] } };
  expect(unwrapped(result, 200, { "x-fastmcp-wrap-result": true }).body).toBe("[1,2]");
  expect(unwrapped(result, 200, {}).body).toBe('{"result":[1,2]}');
});

test.each([
  [texts("no", "way"), "crm.find: no\nway"],
  [{ content: [], structuredContent: { code: 7 } }, 'crm.find: {"code":7}'],
  [{ content: [] }, "crm.find: The tool gave no reason."],
])("throws the tool's refusal", (result, message) => {
  expect(() => unwrapped({ ...result, isError: true })).toThrow(
    expect.objectContaining({
      code: "tool",
      message,
      details: expect.objectContaining({ server: "crm", tool: "find" }),
    }),
  );
});

describe("nesting", () => {
  const isRefused = (result: ToolResult, limit: number): boolean => {
    try {
      return !unwrapped(result, limit);
    } catch (error) {
      expect(error).toMatchObject({ code: "limit", details: { setting: "maxNesting" } });
      return true;
    }
  };

  test("is refused just past the limit, whatever the strings hold", () => {
    const tricky = fc.string({ unit: fc.constantFrom("[", "{", "]", '"', "\\", "é") });
    const values = fc.array(fc.oneof(fc.jsonValue({ maxDepth: 5 }), tricky, fc.dictionary(tricky, tricky)));
    const property = fc.property(values, fc.integer({ min: 1, max: 4 }), (value: any, limit) => {
      expect(isRefused(texts(JSON.stringify(value)), limit)).toBe(isNestedPast(value, limit));
      expect(isRefused({ content: [], structuredContent: value }, limit)).toBe(isNestedPast(value, limit));
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("is no concern in text that is not JSON", () => {
    expect(unwrapped(texts("[".repeat(10_000))).kind).toBe("text");
  });
});
