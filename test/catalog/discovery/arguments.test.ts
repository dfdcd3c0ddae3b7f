import { describe, expect, test } from "vitest";
import { notesOnNone } from "../../../src/catalog/discovery/omissions.ts";
import type { JsonObject } from "../../../src/platform/json.ts";
import { integer, ListedSource, listingOf, object, registryOf, string, toolWith } from "./harness.ts";

const find = toolWith(
  object({ q: string, from: string, "page-size": integer, self: string, sortBy: string }, ["q"]),
).call;

describe("binding", () => {
  test("keywords, positionals and one dict send the original keys", () => {
    const sent = { q: "x", from: "a", "page-size": 5, self: "me", sortBy: "id" };
    expect(find({ q: "x", from_: "a", page_size: 5, self: "me", sort_by: "id" })).toEqual(sent);
    expect(find(sent)).toEqual(sent);
    expect(find({ sortBy: "id" }, "x", "a", 5, "me")).toEqual(sent);
    expect(find({}, sent)).toEqual(sent);
    expect(find({ q: "x" }, { page_size: 5 })).toEqual({ q: "x", "page-size": 5 });
  });

  test("an exact name beats an alias, and an ambiguous alias raises", () => {
    const { call } = toolWith(object({ orderBy: string, order_by: string, "a-b": string, "a.b": string }));
    expect(call({ order_by: "1", orderBy: "2", "a.b": "3" })).toEqual({
      order_by: "1",
      orderBy: "2",
      "a.b": "3",
    });
    expect(() => call({ a_b: "x" })).toThrow('a_b could mean "a-b" or "a.b"; write **{"a-b": ...}');
  });

  test("nested keys are never renamed, nor their Nones left out", () => {
    const { call } = toolWith(object({ filter: object({ "page-size": integer }) }));
    const args = { filter: { page_size: null } };
    expect(call(args)).toEqual(args);
  });

  test("an argument given twice, or one too many, raises", () => {
    expect(() => find({ q: "y" }, "x")).toThrow("q is given twice");
    expect(() => find({ q: "x", from: "a", from_: "b" })).toThrow("from_ is given twice");
    expect(() => find({}, "1", "2", 3, "4", "5", "6")).toThrow(
      "the call has 6 positional arguments, but the tool takes 5",
    );
  });

  test("positionals that landed on optional parameters are explained", () => {
    const { call } = toolWith(object({ after: string, owner: string }, ["owner"]));
    expect(() => call({}, "me")).toThrow("owner is required (str); the positional arguments went to after");
  });

  test.each<[required: string[], dict: JsonObject, sent: JsonObject]>([
    [["data"], { name: "n" }, { data: { name: "n" } }],
    [["data"], {}, { data: {} }],
    [["data"], { data: { a: 1 }, name: "n" }, { data: { a: 1 }, name: "n" }],
    [[], { name: "n" }, { name: "n" }],
    [[], { colour: "red" }, { data: { colour: "red" } }],
  ])("where the first parameter takes a dict and %j is required, %j sends %j", (required, dict, sent) => {
    expect(toolWith(object({ data: { type: "object" }, name: string }, required)).call({}, dict)).toEqual(
      sent,
    );
  });

  test("None is left out where the field is optional and forbids null, else sent", () => {
    const { call } = toolWith(
      object({ a: string, b: { type: ["string", "null"] }, c: {}, d: { enum: ["x"] } }),
    );
    expect(call({ a: null, b: null, c: null, d: null })).toEqual({ b: null, c: null });
    expect(() => find({ q: null })).toThrow("q must be a str, not None");
  });

  test("a default is sent only where the schema requires the parameter", () => {
    const { call } = toolWith(
      object({ a: { ...string, default: "x" }, b: { ...string, default: "y" } }, ["a"]),
    );
    expect([call({}), call({ a: null }), call({ a: "z" })]).toEqual([{ a: "x" }, { a: "x" }, { a: "z" }]);
  });

  test("__proto__ is a key like any other", () => {
    const args = JSON.parse('{"__proto__": {"a": 1}, "constructor": 2}');
    expect(JSON.stringify(toolWith({ type: "object" }).call(args))).toBe(JSON.stringify(args));
  });

  test("a function without a schema gets the call as written", () => {
    const { registry, tool } = toolWith({});
    expect(registry.prepare({ ...tool, variadic: true }, [1], { a: null })).toEqual({
      args: [1],
      kwargs: { a: null },
    });
  });
});

describe("a key that the schema does not list", () => {
  const outcome = (rest: JsonObject, key: string, inDict: boolean) => {
    const { call } = toolWith(object({ limit: integer }, [], rest));
    try {
      return key in (inDict ? call({}, { [key]: 1 }) : call({ [key]: 1 }));
    } catch {
      return false;
    }
  };

  test.each<[JsonObject, ...sent: boolean[]]>([
    [{ additionalProperties: false }, false, false, false, false],
    [{}, false, false, false, true],
    [{ additionalProperties: true }, false, true, true, true],
    [{ additionalProperties: {} }, false, true, true, true],
    [{ additionalProperties: integer }, true, true, true, true],
    [{ patternProperties: { "^[a-z]+$": integer } }, true, true, true, true],
    [{ properties: {} }, true, true, true, true],
  ])(
    "with %j: misspelt as keyword %s, in a dict %s; unrelated as keyword %s, in a dict %s",
    (rest, ...sent) => {
      const cases = ["limt", "colour"].flatMap((key) =>
        [false, true].map((inDict) => outcome(rest, key, inDict)),
      );
      expect(cases).toEqual(sent);
    },
  );

  test("gets the near match, the signature and the call that works", () => {
    expect(() => find({ query: "x", pagesize: 5 })).toThrow(
      [
        "crm.find:",
        "- query is not a parameter; did you mean q?",
        "- pagesize is not a parameter; did you mean page_size?",
        "Signature: crm.find(q: str, from_: str = None, page_size: int = None, self: str = None, sortBy: str = None)",
        'Try: await crm.find(q="x", page_size=5)',
      ].join("\n"),
    );
  });

  test("is never dropped from a call that is offered", () => {
    expect(() => find({ q: "x", dry_run: true })).toThrow(/dry_run is not a parameter(?!.*Try)/s);
  });

  test("passes where only a condition of the schema lists it", () => {
    const schema = object(
      { kind: string },
      [],
      JSON.parse('{"if": {}, "then": {"properties": {"size": {}}}}'),
    );
    expect(toolWith(schema).call({ size: 1 })).toEqual({ size: 1 });
  });
});

describe("the call that a refusal offers", () => {
  const { call } = toolWith(
    object({
      n: { type: "number" },
      version: string,
      tags: { type: "array", items: string },
      code: { ...string, pattern: "^[a-z]+$" },
      state: { enum: ["open"] },
      max_amount: integer,
      timeout_ms: integer,
    }),
  );

  test.each<[JsonObject, string]>([
    [{ n: "1.5" }, "n=1.5"],
    [{ version: 2 }, 'version="2"'],
    [{ tags: "a" }, 'tags=["a"]'],
    [{ tags: '["a"]' }, 'tags=["a"]'],
    [{ state: "OPEN" }, 'state="open"'],
    [{ max_amuont: 1 }, "max_amount=1"],
  ])("for %j has %s", (args, offered) => {
    expect(() => call(args)).toThrow(`Try: await crm.find(${offered})`);
  });

  test.each<JsonObject>([
    { n: "1712345678.000200" },
    { version: 1.1 },
    { tags: "a,b" },
    { tags: "" },
    { tags: "[1]" },
    { code: "aB" },
    { min_amount: 1 },
    { timeout: 5 },
  ])("is left out for %j, where it could mean something else", (args) => {
    expect(() => call(args)).toThrow(/Signature: [^\n]*$/);
  });
});

test("a default of the wrong type is not filled in, so the error names what the call lacks", () => {
  const { call } = toolWith(object({ size: { ...integer, default: "20" } }, ["size"]));
  expect(() => call({})).toThrow("size is required");
});

test("a None that a change of a record leaves out gets a note", () => {
  const { registry, tool } = toolWith(object({ due: string, owner: { type: ["string", "null"] } }));
  const notes = (name: string, effect: "read" | "write") =>
    notesOnNone(registry, { ...tool, name, effect }, [{ due: null, owner: null }], {});
  expect(notes("update_list", "write")).toEqual([expect.stringContaining("takes no None for due")]);
  expect([notes("create_task", "write"), notes("tasks", "read")]).toEqual([[], []]);
});

test("a cached schema is refreshed before it refuses", async () => {
  const source = new ListedSource("crm", [{ name: "find", inputSchema: object({ q: integer }) }]);
  source.known = listingOf("crm", [{ name: "find", inputSchema: object({ q: string }) }], true);
  const [tool] = source.known.tools;
  const registry = registryOf(source);
  expect(registry.prepare(tool!, [], { q: "x" })).toEqual({ q: "x" });
  expect(source.loads).toBe(0);
  expect(await registry.prepare(tool!, [], { q: 1 })).toEqual({ q: 1 });
});
