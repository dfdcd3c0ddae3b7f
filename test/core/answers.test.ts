import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_REASON_CHARS, type Offer, rangesText, rulingOf } from "../../src/core/answers.ts";

/** 3 needs 2, and 7 needs 3. */
const plan = [1, 2, 3, 4, 5, 6, 7, 8].map((number) => ({ number, needs: { 3: [2], 7: [3] }[number] }));
const paused = { plan: [{ number: 4 }, { number: 9 }], isPaused: true };
const read = (content: any, offer: Offer = { plan }) => rulingOf(offer, { action: "accept", content });

test.each([
  [[2], "2-3,7"],
  ["1,4-6", "1,4-6"],
  [" #8, 5–6  5 ", "5-6,8"],
  [[], ""],
  ["", ""],
  [null, ""],
])("a skip of %j leaves out %j, and sends the rest", (skip, numbers) => {
  const { choice, skipped } = read({ skip });
  expect(rangesText(skipped)).toBe(numbers);
  expect(choice).toBe("once");
});

test.each([
  [{ skip: "two" }, '"two" is no number'],
  [{ skip: "5-2" }, '"5-2" is no number'],
  [{ skip: "2-" }, '"2-" is no number'],
  [{ skip: "2.5" }, '"2.5" is no number'],
  [{ skip: "," }, "names no write"],
  [{ skip: "9" }, "no write 9 to skip. Its numbers are 1-8."],
  [{ skip: [0] }, "no write 0"],
  [{ skip: "1-999999999999" }, "no write 9 "],
  [{ skip: [-1] }, "takes a list of numbers"],
  [{ skip: ["2"] }, "takes a list of numbers"],
  [{ skip: [1.5] }, "takes a list of numbers"],
  [{ skip: 2 }, "takes a list of numbers"],
  [{ skip: true }, "takes a list of numbers"],
  [{ reason: 5 }, '"reason" is not text'],
  [{ decision: "skip", skip: [2] }, '"decision" is none of once, run, deny'],
  [{ decision: "ignore" }, '"decision" is none of'],
  [[2], '"content" is not an object'],
])("%j sends nothing, and says why", (content, problem) => {
  expect(read(content)).toMatchObject({ choice: "deny", problem: expect.stringContaining(problem) });
});

test("a single call cannot be skipped", () => {
  expect(read({ skip: [1] }, {})).toMatchObject({ choice: "deny", problem: expect.any(String) });
  expect(read({ skip: "" }, {}).choice).toBe("once");
});

test.each([
  [{ decision: "skip" }, "skip", "4,9"],
  [{ decision: "skip", skip: [9] }, "once", "9"],
  [{ decision: "ignore", skip: "4" }, "ignore", "4"],
  [{ decision: "run" }, "deny", ""],
  [{ skip: "4-9" }, "deny", ""],
])("%j to a paused plan is %s", (content, choice, numbers) => {
  const ruling = read(content, paused);
  expect(ruling.choice).toBe(choice);
  expect(rangesText(ruling.skipped)).toBe(numbers);
});

test("a reason is cut at its limit", () => {
  const longest = "x".repeat(MAX_REASON_CHARS);
  expect(read({ decision: "deny", reason: longest }).reason).toBe(longest);
  expect(read({ decision: "deny", reason: `${longest}x` }).reason).toBe(`${longest.slice(1)}…`);
});

test("any set of numbers is read back from its text", () => {
  const offer = { plan: Array.from({ length: 30 }, (_, at) => ({ number: at + 1 })) };
  const property = fc.property(fc.uniqueArray(fc.integer({ min: 1, max: 30 })), (numbers) => {
    expect(read({ skip: rangesText(numbers) }, offer).named).toEqual(new Set(numbers));
  });
  fc.assert(property, { seed: 1 });
});
