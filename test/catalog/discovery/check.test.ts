import { expect, test } from "vitest";
import type { Registry } from "../../../src/catalog/discovery/registry.ts";
import { ask, integer, ListedSource, listingOf, object, registryOf, string } from "./harness.ts";

const find = { name: "find", inputSchema: object({ q: string, limit: integer }, ["q"]) };
const either = {
  anyOf: [object({ id: integer }, ["id"]), object({ id: string, kind: string }, ["id", "kind"])],
};
const registry = registryOf(
  new ListedSource("crm", [
    find,
    { name: "open", inputSchema: either },
    { name: "set_note", effect: "destructive" },
  ]),
  new ListedSource("time", ["now"]),
  Object.assign(new ListedSource("cold"), { known: undefined }),
);
const computed = {};
const literal = (value: unknown) => ({ value });
const callOf = (call: object) => ({
  line: 1,
  server: "crm",
  tool: "find",
  exact: false,
  certain: true,
  args: [],
  kwargs: {},
  open: false,
  ...call,
});
const check = (calls: object[], unknown: object[] = [], on: Registry = registry) =>
  ask(on, "check", { calls: calls.map(callOf), unknown });

test.each<[string, object]>([
  ["computed values", { kwargs: { q: computed, limit: computed } }],
  ["computed positionals", { args: [computed, computed] }],
  ["a lone value that may be a dict of arguments", { tool: "open", args: [computed] }],
  ["**kwargs", { open: true, kwargs: { limit: literal(1) } }],
  ["None for an option", { kwargs: { q: literal("x"), limit: literal(null) } }],
  ["alternatives that a computed value decides", { tool: "open", kwargs: { id: computed } }],
  [
    "a literal that fits the alternative which a computed value opens",
    { tool: "open", open: true, kwargs: { id: literal("a") } },
  ],
  ["a server with no listing", { server: "cold", tool: "anything" }],
])("%s passes", async (_, call) => expect(await check([call])).toEqual({ errors: [], warnings: [] }));

test.each<[object, string]>([
  [{ kwargs: { limit: computed } }, "q is required (str)"],
  [{ kwargs: { q: computed, limit: literal("5") } }, 'limit must be an int, not "5"'],
  [{ kwargs: { q: computed, limt: computed } }, "limt is not a parameter; did you mean limit?"],
  [{ open: true, kwargs: { limt: computed } }, "limt is not a parameter"],
  [{ args: [computed, computed, computed] }, "has 3 positional arguments"],
  [{ args: [literal({ q: 1 })] }, "q must be a str"],
  [{ kwargs: { q: literal(7), limit: literal("5") } }, 'Try: await crm.find(q="7", limit=5)'],
  [{ tool: "fnd", kwargs: { q: literal("x") } }, 'Try: await crm.find(q="x")'],
])("%j is refused", async (call, text) => {
  expect((await check([call])).errors).toEqual([{ line: 1, message: expect.stringContaining(text) }]);
});

test("no call is offered with a computed value, or for a guess that could do harm", async () => {
  const { errors } = await check([{ tool: "fnd", kwargs: { q: computed } }, { tool: "get_note" }]);
  expect(errors).toHaveLength(2);
  expect(JSON.stringify(errors)).not.toContain("Try:");
});

test.each([
  ["crn", "find", "Did you mean:\n  crm.find(q: str"],
  ["time", "now", "Did you mean:\n  time_mcp.now()"],
  ["mcp__crm__find", null, "Did you mean:\n  crm.find(q: str"],
  ["find", null, "Did you mean:\n  crm.find(q: str"],
  ["textwrap", "fill", "Add: import textwrap"],
  ["xyzzy", "plugh", "Available: codemode, crm, time_mcp, cold."],
])("the undefined name %s", async (name, attribute, text) => {
  const { errors } = await check([], [{ line: 1, name, attribute, certain: true }]);
  expect(errors[0].message).toContain(text);
});

test.each([
  ["crn", "set_note"],
  ["mcp__crm__set_note", null],
  ["set_note", null],
])("%s with its arguments gets the call that works", async (name, attribute) => {
  const { errors } = await check(
    [],
    [{ line: 1, name, attribute, certain: true, args: [], kwargs: { id: literal(1) }, open: false }],
  );
  expect(errors[0].message).toContain('Try: await crm.set_note({"id": 1})');
});

test("all problems come at once, in order, and uncertain ones only warn", async () => {
  const { errors, warnings } = await check(
    [{ line: 4 }, { line: 3, certain: false }, { line: 1, tool: "fnd" }],
    [{ line: 2, name: "crn", attribute: "find", certain: true }],
  );
  expect([errors, warnings]).toMatchObject([[{ line: 1 }, { line: 2 }, { line: 4 }], [{ line: 3 }]]);
});

test("a cached listing is refreshed before it refuses, and only then", async () => {
  const source = new ListedSource("crm", [find, "added"]);
  source.known = listingOf("crm", [find], true);
  const cached = registryOf(source);
  await check([{ kwargs: { q: computed } }], [], cached);
  expect(source.loads).toBe(0);
  expect(await check([{ tool: "added" }, { line: 2 }], [], cached)).toMatchObject({ errors: [{ line: 2 }] });
});

test("a cached listing that cannot be refreshed only warns", async () => {
  const source = Object.assign(new ListedSource("crm"), { known: listingOf("crm", [find], true) });
  source.live = () => Promise.reject(new Error("down"));
  expect(await check([{ tool: "added" }], [], registryOf(source))).toMatchObject({
    errors: [],
    warnings: [{ line: 1 }],
  });
});

test("a hidden tool is left to policy", async () => {
  expect(await ask(registry, "check", { calls: [callOf({})], unknown: [] }, () => false)).toEqual({
    errors: [],
    warnings: [],
  });
});
