import fc from "fast-check";
import { expect, test } from "vitest";
import { isNestedPast, parseJson, stringifyJson, withRoundedDecimals } from "../../src/platform/json.ts";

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

test("an exact decimal is written as a number, and text that only resembles one stays text", () => {
  const mark = "\uF8FFdecimal:";
  expect(stringifyJson([`${mark}0.10`])).toBe("[0.10]");
  const texts = { [`${mark}1`]: [`say "${mark}1`, `${mark}007`, `${mark}x`] };
  expect(parseJson(stringifyJson(texts))).toEqual(texts);
  expect(withRoundedDecimals(texts)).toEqual(texts);
});

test("nesting is counted in arrays and objects", () => {
  expect(isNestedPast([{ a: [1] }], 3)).toBe(false);
  expect(isNestedPast([{ a: [1] }], 2)).toBe(true);
});
