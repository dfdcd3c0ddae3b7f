import fc from "fast-check";
import { expect, test } from "vitest";
import { measureJson } from "../../src/platform/json-measures.ts";
import {
  digitsOf,
  hasLongDecimal,
  isNestedPast,
  mapText,
  masked,
  parseExactJson,
  parseJson,
  stringifyJson,
  withRoundedDecimals,
  withShortestNumbers,
} from "../../src/platform/json.ts";

test("large integers stay exact, and digits in strings stay strings", () => {
  const text = String.raw`{"id":9007199254740993,"low":-9007199254740993,"s":"a\\\" 9007199254740993","f":1e+300}`;
  expect(parseJson(text)).toMatchObject({ id: 9007199254740993n, low: -9007199254740993n, f: 1e300 });
  expect(stringifyJson(parseJson(text))).toBe(text);
});

test("any value survives beside a large integer", () => {
  fc.assert(
    fc.property(
      fc.string({ unit: "binary" }),
      fc.integer(),
      fc.bigInt(2n ** 53n, 2n ** 90n),
      (text, small, large) => {
        const value = [text, small, { large }];
        expect(parseJson(stringifyJson(value))).toEqual(value);
      },
    ),
    { seed: 1 },
  );
});

const digits = fc.oneof(
  fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,22})?([eE][+-]?\d{1,3})?$/),
  fc.stringMatching(/^-?[019]\.0{0,9}[01]$/),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.constant("-0"),
);
const quoted = fc
  .oneof(
    fc.stringMatching(/^(\d{1,11}|\d|[\\":, a]{0,3}|1\.0|__proto__|toJSON)$/),
    fc.string({ unit: "binary" }),
  )
  .map((text) => JSON.stringify(text));
const { json } = fc.letrec<{ json: string }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    digits,
    quoted,
    fc.constantFrom("true", "false", "null"),
    fc.array(tie("json")).map((items) => `[${items.join(",")}]`),
    fc
      .uniqueArray(fc.tuple(quoted, tie("json")), { selector: ([key]) => key })
      .map((pairs) => `{${pairs.map((pair) => pair.join(":")).join(",")}}`),
  ),
}));

test("any JSON text is written again as it was read, also from a copy, and means what it does to `JSON.parse`", () => {
  const roundTrip = (text: string): void => {
    const value = parseExactJson(text);
    expect(stringifyJson(value)).toBe(text);
    expect(stringifyJson(parseExactJson(stringifyJson(value, 2)))).toBe(text);
    expect(stringifyJson(masked(mapText(value, String), String))).toBe(text);
    const plain = structuredClone(withRoundedDecimals(value));
    const asDouble = (_key: string, item: unknown) => (typeof item === "bigint" ? Number(item) : item);
    expect(JSON.stringify(plain, asDouble)).toBe(JSON.stringify(JSON.parse(text)));
    if (hasLongDecimal(text)) expect(measureJson(Buffer.from(text)).hasLongNumber).toBe(true);
  };
  fc.assert(fc.property(json, roundTrip), { seed: 1, numRuns: 500 });
});

test("an object keeps its order with escaped keys, repeated keys and keys that are added", () => {
  const value: any = parseExactJson(String.raw`{"b": 1, "\u0032" : 2, "1": 3, "2": 4}`);
  value.a = 5;
  delete value.b;
  expect(stringifyJson(value)).toBe('{"2":4,"1":3,"a":5}');
});

test.each(["{1.0: 2}", "[01.0]", "[1.]", '["1.0'])("%s is still no JSON", (text) => {
  expect(() => parseExactJson(text)).toThrow(SyntaxError);
});

test("changing texts leaves numbers alone, and a secret among digits is hidden", () => {
  const value = parseExactJson('["a", 1.0, 123456.50]');
  expect(stringifyJson(mapText(value, (text) => `${text}!`))).toBe('["a!",1.0,123456.50]');
  expect(stringifyJson(masked(value, (text) => text.replace("123456", "***")))).toBe('["a",1.0,"***.50"]');
  expect(digitsOf("1.0")).toBeUndefined();
});

// Stored calls are known by a digest of these forms, so they must never change.
test.each([
  ["[1.0,-0.0,1.10,1e-07,1e+16,1e+21]", "[1,0,1.1,1e-7,10000000000000000,1e+21]"],
  ["[12345678901234567890.00,0.100000000000000000010]", "[12345678901234567890,0.100000000000000000010]"],
  ['{"2":1,"1":2}', '{"1":2,"2":1}'],
])("%s is compared as %s", (text, compared) => {
  expect(stringifyJson(withShortestNumbers(parseExactJson(text)))).toBe(compared);
});

test("nesting is counted in arrays and objects", () => {
  expect(isNestedPast([{ a: [1] }], 3)).toBe(false);
  expect(isNestedPast([{ a: [1] }], 2)).toBe(true);
});
