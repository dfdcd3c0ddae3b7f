import fc from "fast-check";
import { expect, test } from "vitest";
import { LineReader } from "../../src/upstream/lines.ts";

function read(text: string, chunkBytes: number, maxBytes: number) {
  const lines: string[] = [];
  const oversized = new Set<number>();
  const reader = new LineReader(maxBytes, {
    onLine: (line) => lines.push(line),
    onOversized: (id) => oversized.add(id),
  });
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += chunkBytes) reader.push(bytes.subarray(at, at + chunkBytes));
  return { lines, oversized: [...oversized] };
}

test("lines come out whole however they were cut", () => {
  const line = fc.string({ unit: "grapheme" }).map((text) => text.replaceAll("\n", ""));
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 40 }), (lines, chunkBytes) => {
      expect(read(lines.map((each) => `${each}\n`).join(""), chunkBytes, 1e6).lines).toEqual(lines);
    }),
    { seed: 1 },
  );
});

const result = `"result": {"id": 1, "text": "${"x".repeat(500)}", "last": {"id": 2}}`;

test.each([
  `{"jsonrpc":"2.0","id":7,${result}}`,
  `{"id": 7, "jsonrpc": "2.0", ${result}}`,
  `{"id":7,${result},"jsonrpc":"2.0"}`,
  `{${result},"jsonrpc":"2.0","id":7}\r`,
  `data: {${result}, "id": 7, "jsonrpc": "2.0"}`,
])("an oversized reply is known by its own id (%#)", (line) => {
  for (const chunkBytes of [1, 100, 10_000]) {
    expect(read(`${line}\nnext\n`, chunkBytes, 300)).toEqual({ lines: ["next"], oversized: [7] });
  }
});

test("a line at the limit passes", () => {
  expect(read(`${"x".repeat(300)}\n${"y".repeat(301)}\n`, 7, 300)).toEqual({
    lines: ["x".repeat(300)],
    oversized: [],
  });
});
