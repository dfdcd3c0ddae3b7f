import fc from "fast-check";
import { expect, test } from "vitest";
import { type Json, parseExactJson, stringifyJson } from "../../../../src/platform/json.ts";
import { changesOf, differences, isNamedBy } from "../../../../src/runs/plans/stale/compare.ts";

const shown = (was: Json, now: Json, mask = (text: string) => text) => changesOf(differences(was, now), mask);
const between = (was: string, now: string) => shown(parseExactJson(was), parseExactJson(now)).changes;

test.each([
  ['{"a": 1.0, "b": [2.50]}', '{"b": [2.5], "a": 1}'],
  ['{"2": 0, "1": 9007199254740993}', '{"1": 9007199254740993, "2": 0}'],
])("%s and %s are the same", (was, now) => {
  expect(between(was, now)).toEqual([]);
});

test.each([
  ["9007199254740993", "9007199254740992"],
  ["0.10000000000000000001", "0.10000000000000000002"],
  ["1", '"1"'],
  ["[1]", "[1,2]"],
  ["null", "{}"],
])("a field that was %s and is %s has changed", (was, now) => {
  expect(stringifyJson(between(`{"a":${was}}`, `{"a":${now}}`))).toBe(
    `[{"field":"a","was":${was},"now":${now}}]`,
  );
});

test("a change is named by its path, and a missing field has no value", () => {
  expect(between('{"tags":[{"name":"a"}],"due":null}', '{"tags":[{"name":"b"}],"constructor":1}')).toEqual([
    { field: "tags[0].name", was: "a", now: "b" },
    { field: "due", was: null },
    { field: "constructor", now: 1 },
  ]);
});

test("two values have differences exactly when they are not equal", () => {
  const value = fc.jsonValue({ maxDepth: 2 }).map((each) => JSON.parse(JSON.stringify(each)) as Json);
  const check = fc.property(value, value, (was, now) => {
    expect(differences(was, structuredClone(was))).toEqual([]);
    expect(differences(was, now).length > 0).toBe(JSON.stringify(was) !== JSON.stringify(now));
  });
  fc.assert(check, { seed: 1, numRuns: 200 });
});

test.each([
  ["a\nb\nc", "a\nB\nc", { field: "line 2", was: "b", now: "B" }],
  ["a\nc", "a\nb\nb\nc", { field: "from line 2", now: "b\nb" }],
  ["a\na", "a", { field: "from line 2", was: "a" }],
])("plain text %j that became %j is told by its lines", (was, now, change) => {
  expect(shown(was, now).changes).toEqual([change]);
});

test("the number of changes is bounded, and the rest is counted", () => {
  const { changes, moreChanges } = shown(Array(50).fill(0), Array(50).fill(1));
  expect(changes).toHaveLength(20);
  expect(moreChanges).toBe(30);
});

test("a long text is cut to where it differs, after its secrets are masked", () => {
  const text = (word: string) => ({ body: `${"x".repeat(5000)}${word} hunter2 ${"y".repeat(5000)}` });
  const [change] = shown(text("old"), text("new"), (each) => each.replaceAll("hunter2", "***")).changes;
  expect(change!.was).toMatch(/^…x{60}old \*\*\* y{1,300}…$/);
  expect(change!.now).toMatch(/^…x{60}new \*\*\* y{1,300}…$/);
});

test.each([
  ["open", true],
  ["milestones.open", true],
  ["milestones", true],
  ["pen", false],
  ["issue.open", false],
])("whether %s names issue.milestones[0].open: %s", (name, isNamed) => {
  const issue = (open: number) => ({ issue: { milestones: [{ open }] } });
  expect(isNamedBy(name, differences(issue(1), issue(2))[0]!)).toBe(isNamed);
});
