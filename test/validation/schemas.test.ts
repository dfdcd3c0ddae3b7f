import { describe, expect, test } from "vitest";
import type { Json, JsonObject } from "../../src/platform/json.ts";
import { validatorOf } from "../../src/catalog/discovery/arguments.ts";
import { integer, object, realSources, string, toolWith } from "../catalog/discovery/harness.ts";
import { dataFolder } from "../support/folders.ts";

const draft = (n: number) => ({ $schema: `http://json-schema.org/draft-0${n}/schema#` });
const dated = (date: string) => ({ $schema: `https://json-schema.org/draft/${date}/schema` });
const tree = {
  $defs: { node: object({ id: integer, kids: { type: "array", items: { $ref: "#/$defs/node" } } }) },
};

describe("each schema accepts one value and refuses another", () => {
  test.each<[name: string, field: JsonObject, good: Json, bad: Json, root?: JsonObject]>([
    ["draft-04", { minimum: 1, exclusiveMinimum: true }, 2, 1, { ...draft(4), id: "args" }],
    ["draft-06", { exclusiveMinimum: 1 }, 2, 1, draft(6)],
    ["draft-07", { items: [string], additionalItems: false }, ["a"], ["a", "b"], draft(7)],
    [
      "draft-07 with https",
      { items: [string] },
      ["a", 1],
      [1],
      { $schema: "https://json-schema.org/draft-07/schema" },
    ],
    ["draft-07 has no prefixItems", { type: "array", prefixItems: [string] }, [1], 1, draft(7)],
    [
      "draft-07 ignores what is beside $ref",
      { $ref: "#/definitions/s", maxLength: 1 },
      "ab",
      1,
      { ...draft(7), definitions: { s: string } },
    ],
    ["2019-09", { items: [string], unevaluatedItems: false }, ["a"], ["a", 1], dated("2019-09")],
    ["2020-12", { prefixItems: [string], items: integer }, ["a", 1], ["a", "b"], dated("2020-12")],
    ["no $schema is 2020-12", { prefixItems: [string] }, ["a"], [1]],
    ["no $schema, with draft-07's tuples", { items: [string] }, ["a"], [1]],
    ["no $schema, with draft-04's bounds", { minimum: 1, exclusiveMinimum: true }, 2, 1],
    ["an unknown $schema", string, "a", 1, { $schema: "https://example.com/mine" }],
    ["a needless escape", { pattern: "^[a-z]+\\_\\d+$" }, "a_1", "a1"],
    ["a Unicode class", { pattern: "^\\p{L}+$" }, "天气", "p{L}"],
    ["both in one pattern", { pattern: "^\\p{L}+\\_\\-$" }, "é_-", "1_-"],
    ["a pattern that only works without the u flag", { pattern: "^[\\w-.]+{$" }, "a-.{", "!"],
    ["recursion", { $ref: "#/$defs/node" }, { kids: [{ id: 1 }] }, { kids: [{ kids: [{ id: "x" }] }] }, tree],
    ["nullable with a type", { type: "string", nullable: true }, null, 1],
    ["nullable with an enum", { type: "string", enum: ["a"], nullable: true }, null, "b"],
    ["nullable without a type", { nullable: true, minLength: 2 }, null, "a"],
    [
      "unknown formats and keywords",
      { type: "integer", format: "uint16", "x-order": 1, id: "n" },
      70_000,
      "1",
    ],
    ["required: true on a field", { type: "string", required: true }, "a", 1],
    ["$async", string, "a", 1, { $async: true }],
    [
      "fields named like keywords",
      object({ nullable: string, default: string }),
      { default: "a" },
      { nullable: 1 },
    ],
    ["fields named like an object's methods", object({ toString: string }, ["valueOf"]), { valueOf: 1 }, {}],
    ["decimal multiples", { multipleOf: 0.01 }, 0.07, 0.075],
    ["large integers", { type: "integer", maximum: 2n ** 63n }, 2n ** 53n + 1n, 2n ** 70n],
    ["large integers in a list", { items: integer }, [2n ** 60n], [2n ** 60n, "1"]],
    ["a large integer is no string", string, "1", 2n ** 60n],
  ])("%s", async (_, field, good, bad, root) => {
    const { call, describe } = toolWith(object({ v: field }, ["v"], root));
    expect(call({ v: good })).toEqual({ v: good });
    expect(() => call({ v: bad })).toThrow(expect.objectContaining({ code: "validation" }));
    expect(await describe()).not.toContain("Unvalidated");
  });
});

test("tools that share an $id keep their own validators", () => {
  const withType = (type: string) => toolWith(object({ v: { $id: "v", type } }, [], { $id: "args" })).call;
  const [text, number] = [withType("string"), withType("integer")];
  expect([text({ v: "a" }), number({ v: 1 })]).toEqual([{ v: "a" }, { v: 1 }]);
  expect(() => number({ v: "a" })).toThrow("v must be an int");
});

test("a root anyOf gives parameters and is enforced", async () => {
  const { call, describe } = toolWith({
    anyOf: [object({ id: integer }, ["id"]), object({ email: string }, ["email"])],
  });
  expect(await describe()).toContain("crm.find(id: int = None, email: str = None)");
  expect(call({ email: "a" })).toEqual({ email: "a" });
  expect(() => call({})).toThrow("the call must have id, or email");
});

describe("what cannot be checked stays callable, and is marked", () => {
  test.each<[string, JsonObject]>([
    ["a dangling $ref", { $ref: "#/$defs/gone" }],
    ["a $ref to the network", { $ref: "https://example.com/schema.json" }],
    ["a $ref that never ends", { allOf: [{ $ref: "#/properties/v" }] }],
    ["a type that does not exist", { type: "text" }],
    ["another engine's pattern", { pattern: "\\A(?P<word>x)\\Z" }],
  ])("%s", async (_, field) => {
    const { call, describe } = toolWith(object({ v: field }));
    expect(call({ v: "a" })).toEqual({ v: "a" });
    expect(await describe()).toContain("Unvalidated");
  });

  test("a pattern that backtracks without end costs only that pattern", async () => {
    const { call, describe } = toolWith(
      object({ v: { type: "string", pattern: "^(a+)+$" }, w: { pattern: "^(b|c)$" } }),
    );
    expect(() => call({ v: "b" })).toThrow("must match the pattern");
    const v = `${"a".repeat(200)}!`;
    for (let round = 0; round < 100; round++) expect(call({ v })).toEqual({ v });
    expect(() => call({ v, w: "a" })).toThrow("w must match the pattern");
    expect(() => call({ v: 1 })).toThrow("v must be a str");
    expect(await describe()).toContain("Unvalidated patterns (unreadable or too slow): ^(a+)+$");
  });

  test("comparing every pair of 200,000 items is given up, for that call alone", async () => {
    const { call, describe } = toolWith(object({ v: { uniqueItems: true } }));
    const v = Array.from({ length: 200_000 }, (_, id) => ({ id }));
    expect(call({ v })).toHaveProperty("v.length", v.length);
    expect(await describe()).toContain("took too long");
    expect(() => call({ v: [1, 1] })).toThrow("duplicate");
  });
});

describe("an error names the field and what was expected", () => {
  const kinds = [
    object({ kind: { const: "dog" }, barks: integer }, ["kind"]),
    object({ kind: { const: "cat" }, lives: integer }, ["kind", "lives"]),
  ];
  const root = { $defs: { dog: kinds[0]!, cat: kinds[1]! } };
  const pet = { anyOf: [{ $ref: "#/$defs/dog" }, { $ref: "#/$defs/cat" }, { type: "null" }] };

  test.each<[JsonObject, Json, string]>([
    [integer, "5", 'v must be an int, not "5"'],
    [integer, true, "v must be an int, not True"],
    [{ type: ["string", "null"] }, [], "v must be a str or None, not a list"],
    [
      { type: "string", enum: ["OPEN", "DONE"] },
      "open",
      'v must be one of "OPEN", "DONE", not "open"; did you mean "OPEN"?',
    ],
    [{ maximum: 100 }, 500, "v must be at most 100, not 500"],
    [{ minItems: 1 }, [], "v must have at least 1 item"],
    [{ items: object({ id: integer }, ["id"]) }, [{ id: 1 }, {}], "v[1].id is required"],
    [
      object({ pageId: string }, [], { additionalProperties: false }),
      { page_id: "a" },
      'v.page_id is not a known key; did you mean "pageId"?',
    ],
    [
      { propertyNames: { maxLength: 1 } },
      { ab: 1 },
      "v.ab is not allowed as a key: a key must have at most 1 character",
    ],
    [{ anyOf: [string, integer] }, [], "v must be a str or an int, not a list"],
    [
      { anyOf: [{ anyOf: [string, integer] }, { type: "null" }] },
      [],
      "v must be a str or an int or None, not a list",
    ],
    [{ anyOf: [{ type: "null" }, { type: "integer", minimum: 1 }] }, 0, "v must be at least 1, not 0"],
    [{ oneOf: kinds }, { kind: "cat", lives: "9" }, 'v.lives must be an int, not "9"'],
    [pet, { kind: "cat" }, "v.lives is required"],
    [pet, { kind: "cow" }, 'v.kind must be one of "dog", "cat", not "cow"'],
    [
      { oneOf: [integer, { type: "number" }] },
      1,
      "v must fit only one of its alternatives, but fits several",
    ],
  ])("%j with %j", (field, v, message) => {
    expect(() => toolWith(object({ v: field }, ["v"], root)).call({ v })).toThrow(
      `crm.find: ${message}\nSignature: crm.find(v: `,
    );
  });

  test("briefly, however much is wrong", () => {
    const { call } = toolWith(object({ v: { items: { $ref: "#/$defs/node" } } }, [], tree));
    const v = Array.from({ length: 100_000 }, () => ({ id: "x".repeat(500) }));
    expect(() => call({ v })).toThrow(/^(?=.*v\[0\]\.id must be an int).{0,1500}$/s);
  });
});

test.skipIf(!dataFolder)("every real server's schemas compile", () => {
  const tools = realSources().flatMap((source) => source.known!.tools);
  expect(tools.length).toBeGreaterThan(400);
  expect(tools.filter((tool) => validatorOf(tool.inputSchema).gap)).toEqual([]);
});
