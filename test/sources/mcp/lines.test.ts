import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { LineReader } from "../../../src/sources/mcp/lines.ts";

function read(text: string, chunkBytes: number, maxBytes: number) {
  const lines: string[] = [];
  const oversized = new Set<number>();
  const reader = new LineReader(() => maxBytes, {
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

test("a line that has passed the limit stays dropped when the limit is raised", () => {
  let maxBytes = 300;
  const events = { onLine: vi.fn(), onOversized: vi.fn() };
  const reader = new LineReader(() => maxBytes, events);
  reader.push(Buffer.from(`{${result}`));
  maxBytes = 10_000;
  reader.push(Buffer.from(`,"id":7}\n${result}\n`));
  expect(events.onOversized).toHaveBeenCalledExactlyOnceWith(7);
  expect(events.onLine).toHaveBeenCalledExactlyOnceWith(result);
});
