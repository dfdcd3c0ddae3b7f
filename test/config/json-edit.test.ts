import fc from "fast-check";
import { expect, it } from "vitest";
import { textAt, withoutProperty, withProperty } from "../../src/config/setup/json-edit.ts";

it("leaves comments, tabs and line endings as they are", () => {
  const text = [
    "{",
    '\t"servers": {',
    "\t\t// first",
    '\t\t"a": {',
    '\t\t\t"x": 1 // why',
    "\t\t},",
    '\t\t"b": 2 // last',
    "\t}",
    "}",
  ].join("\r\n");
  expect(textAt(text, ["servers", "a"])).toBe('{\n\t"x": 1 // why\n}');
  const edited = withProperty(withoutProperty(text, ["servers", "a"]), ["servers", "c"], "[\n\t3\n]");
  expect(edited.split("\r\n")).toEqual([
    "{",
    '\t"servers": {',
    "\t\t// first",
    '\t\t"b": 2, // last',
    '\t\t"c": [',
    "\t\t\t3",
    "\t\t]",
    "\t}",
    "}",
  ]);
});

it("changes just the property that it is asked to, in any layout", () => {
  const key = fc.constantFrom("a", "b", 'q"', "é,", "}");
  const object = fc.dictionary(key, fc.jsonValue({ maxDepth: 2 }));
  fc.assert(
    fc.property(object, key, key, fc.constantFrom(0, 2, "\t"), (servers, leaving, coming, indent) => {
      const text = JSON.stringify({ before: 1, servers, after: 2 }, null, indent);
      const edited = withProperty(withoutProperty(text, ["servers", leaving]), ["servers", coming], '"new"');
      const expected = JSON.parse(text);
      delete expected.servers[leaving];
      expected.servers[coming] = "new";
      expect(JSON.parse(edited)).toEqual(expected);
    }),
    { seed: 1, numRuns: 200 },
  );
});
