import fc from "fast-check";
import { expect, test } from "vitest";
import { PREFIX_BYTES, writePrefix } from "../../src/core/frames.ts";
import { isNestedPast } from "../../src/platform/json.ts";
import { PIPE_LIMITS } from "../../src/core/limits.ts";
import { frameParser, parseMessage, ProtocolError } from "../../src/sandbox/messages.ts";
import { frameOf } from "./fake-guest.ts";

const bytes = fc.uint8Array({ maxLength: 40 }).map((array) => Buffer.from(array));
const frames = fc.array(fc.record({ id: fc.nat(2 ** 32 - 1), header: bytes, body: bytes }));
const chunkSizes = fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1 });

function parse(stream: Buffer, sizes = [stream.length]) {
  const found: object[] = [];
  const push = frameParser(({ id, header, body }) => found.push({ id, header, body: Buffer.from(body) }));
  for (let at = 0, turn = 0; at < stream.length; turn++) {
    push(stream.subarray(at, (at += sizes[turn % sizes.length]!)));
  }
  return found;
}

function outcome(work: () => unknown) {
  try {
    return work();
  } catch (error) {
    if (error instanceof ProtocolError) return "refused";
    throw error;
  }
}

function prefix(headerBytes: number, bodyBytes: number) {
  const start = Buffer.alloc(PREFIX_BYTES);
  writePrefix(start, { id: 3, headerBytes, bodyBytes });
  return start;
}

test("frames come out as they went in, however the stream is cut", () => {
  fc.assert(
    fc.property(frames, chunkSizes, (sent, sizes) => {
      const stream = Buffer.concat(sent.map(({ id, header, body }) => frameOf(id, header, body)));
      expect(parse(stream, sizes)).toEqual(sent);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("a damaged stream gives frames or a refusal, and the same ones however it is cut", () => {
  fc.assert(
    fc.property(frames, chunkSizes, fc.nat(), fc.nat(255), (sent, sizes, place, byte) => {
      const stream = Buffer.concat([
        ...sent.map(({ id, header, body }) => frameOf(id, header, body)),
        prefix(0, 0),
      ]);
      stream[place % stream.length] = byte;
      expect(outcome(() => parse(stream, sizes))).toEqual(outcome(() => parse(stream)));
    }),
    { seed: 2, numRuns: 300 },
  );
});

test("an oversize frame is refused by its prefix alone", () => {
  const { headerBytes, bodyBytes } = PIPE_LIMITS;
  expect(parse(prefix(headerBytes, bodyBytes))).toEqual([]);
  expect(() => parse(prefix(headerBytes + 1, 0))).toThrow(ProtocolError);
  expect(() => parse(prefix(0, bodyBytes + 1))).toThrow(ProtocolError);
});

test("a message is refused exactly when it is nested too deeply, whatever its strings hold", () => {
  const tricky = fc.string({ unit: fc.constantFrom(...'[]{}"\\,a'.split("")) });
  fc.assert(
    fc.property(fc.jsonValue({ depthSize: "max", maxDepth: 6 }), tricky, fc.nat(8), (value, text, depth) => {
      const json = JSON.stringify({ method: "a.b", params: { text, value } });
      const isRefused = outcome(() => parseMessage(Buffer.from(json), depth)) === "refused";
      expect(isRefused).toBe(isNestedPast(JSON.parse(json), depth));
    }),
    { seed: 3, numRuns: 150 },
  );
});

test("a message with too many values is refused", () => {
  const json = `{"method":"a.b","params":{"a":[${"0,".repeat(PIPE_LIMITS.headerValues)}0]}}`;
  expect(() => parseMessage(Buffer.from(json), 10)).toThrow("too many values");
});
