import fc from "fast-check";
import { expect, test } from "vitest";
import { signatureOf, summaryOf } from "../../src/catalog/signature.ts";
import { typeText } from "../../src/catalog/type-text.ts";
import { typeOf } from "../../src/catalog/types.ts";
import type { JsonObject } from "../../src/platform/json.ts";
import { integer, object, string, toolWith } from "./discovery/harness.ts";

test.each<[JsonObject, string]>([
  [{}, "Any"],
  [{ type: ["null", "number"] }, "float | None"],
  [{ type: "string", nullable: true }, "str | None"],
  [{ enum: ["a", true, null] }, 'Literal["a", True] | None'],
  [{ oneOf: [{ const: 1 }, { const: 2 }, string] }, "Literal[1, 2] | str"],
  [{ type: "array", prefixItems: [string, integer] }, "list[str | int]"],
  [{ type: "object", additionalProperties: integer }, "dict[str, int]"],
  [object({ id: integer, tags: { items: string } }, ["id"]), '{"id": int, "tags"?: list[str]}'],
  [{ allOf: [object({ a: string }, ["a"]), object({ b: integer })] }, '{"a": str, "b"?: int}'],
  [{ $ref: "#/$defs/a%20b~1c", $defs: { "a b/c": string } }, "str"],
  [{ $ref: "#/$defs/gone" }, "Any"],
  [{ $ref: "#" }, "Any"],
  [
    { anyOf: [string, { items: { $ref: "#" } }, { type: "object", additionalProperties: { $ref: "#" } }] },
    "str | list | dict",
  ],
  [{ anyOf: [string, object({ not: { $ref: "#" } })] }, 'str | {"not"?: str | {…recursive}}'],
  [object({ next: { $ref: "#" } }), '{"next"?: {…recursive}}'],
])("%j reads %s", (schema, text) => expect(typeText(typeOf(schema), 200)).toBe(text));

test("a signature has Python's names, in schema order, with defaults", () => {
  const { tool } = toolWith(
    object({ from: string, "page-size": { ...integer, default: 20 }, self: string }, ["from"]),
  );
  expect(signatureOf("crm.find", tool)).toBe("crm.find(from_: str, page_size: int = 20, self: str = None)");
});

test("a signature with no room keeps its required parameters", () => {
  const options = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`option${n}`, string]));
  const { tool } = toolWith(object({ ...options, id: integer }, ["id"]));
  expect(signatureOf("f", tool, 50)).toBe("f(option0=…, option1=…, id: int, …98 more)");
});

test("definitions that double at each level are described at once", async () => {
  const $defs: JsonObject = { d60: string };
  for (let level = 0; level < 60; level++) {
    const next = { $ref: `#/$defs/d${level + 1}` };
    $defs[`d${level}`] =
      level % 2
        ? object({ a: next, b: { ...next } })
        : { anyOf: [{ items: next }, { type: "object", additionalProperties: next }] };
  }
  const text = await toolWith(object({ tree: { $ref: "#/$defs/d0" } }, [], { $defs })).describe();
  expect(text).toContain("tree?: list[");
  expect(text.length).toBeLessThan(8500);
});

test("any JSON passes for a schema", async () => {
  const keyword = fc.constantFrom(
    ..."type properties required items anyOf allOf enum $ref default pattern a".split(" "),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom<unknown>(null, true, 1, 2n ** 60n, "#", "object", "array", "a", "#/properties/a", "("),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(keyword, tie("value"), { maxKeys: 4 }),
    ),
  }));
  const property = fc.asyncProperty(fc.dictionary(keyword, value), async (schema) => {
    const { call, describe } = toolWith(schema as JsonObject);
    expect(await describe()).toMatch(/^await crm\.find\(/);
    await (async () => call({ a: "x" }))().catch((error) => expect(error.code).toBe("validation"));
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test.each([
  ["Lists the open issues. Slow for large repositories.", "Lists the open issues."],
  ["Purpose:\n  Finds a contact by\nname.\n\nMore.", "Finds a contact by name."],
  ["Sets a header of the request, e.g. Accept.", "Sets a header of the request, e.g. Accept."],
])("the summary of %j", (description, summary) => {
  expect(summaryOf({ ...toolWith({}).tool, description })).toBe(summary);
});
