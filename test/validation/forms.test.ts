import { expect, test, vi } from "vitest";
import type { Question } from "../../src/core/source.ts";
import { askForm } from "../../src/doors/cli/ask-form.ts";
import { objectOf, parseExactJson, stringifyJson } from "../../src/platform/json.ts";
import { formProblems } from "../../src/validation/forms.ts";

const terminal = vi.hoisted(() => ({ typed: [] as string[], shown: [] as string[] }));
vi.mock("../../src/doors/cli/terminal.ts", () => ({
  tell: (line: string) => terminal.shown.push(line),
  prompt: async (line: string) => (terminal.shown.push(line), terminal.typed.shift() ?? ""),
}));

function formOf(properties: string, required: string[] = []): Question {
  return { message: "Fill this in.", requestedSchema: { properties: parseExactJson(properties), required } };
}

const COLOURS = '{"type":"array","minItems":1,"maxItems":2,"items":{"enum":["red","green","blue"]}}';

test.each([
  ['{"type":"integer","minimum":1,"maximum":10}', "10", "500", "must be at most 10, not 500"],
  ['{"type":"integer"}', "9007199254740993", "1.5", "must be an integer"],
  [
    '{"type":"integer","maximum":9007199254740992}',
    "9007199254740992",
    "9007199254740993",
    "at most 9007199254740992",
  ],
  ['{"type":"number","minimum":0.50}', "0.50", "0.49", "must be at least 0.5"],
  ['{"type":"number"}', "1.10", '"1.1"', "must be a number"],
  ['{"type":"boolean"}', "false", '"no"', "must be true or false"],
  ['{"type":"string","minLength":2}', '"ab"', '"😀"', "at least 2 characters"],
  ['{"type":"string","maxLength":1}', '"😀"', '"ab"', "at most 1 character"],
  ['{"type":"string","pattern":"^a"}', '"ab"', '"b"', "must match the pattern"],
  ['{"type":"string","format":"email"}', '"a@example.com"', '"a"', "an e-mail address"],
  ['{"type":"string","format":"uri"}', '"https://example.com"', '"example.com"', "an address such as"],
  ['{"type":"string","format":"date"}', '"2028-02-29"', '"2027-02-29"', "a date such as"],
  [
    '{"type":"string","format":"date-time"}',
    '"2027-01-01T10:00:00+01:00"',
    '"2027-01-01T10:00"',
    "a time such as",
  ],
  ['{"enum":[1,2]}', "2", '"2"', "must be one of 1, 2"],
  ['{"oneOf":[{"const":"a","title":"A"},{"const":"b","title":"B"}]}', '"a"', '"A"', 'one of "a", "b"'],
  [COLOURS, '["red"]', "[]", "at least 1 item"],
  [COLOURS, '["red","blue"]', '["red","green","blue"]', "at most 2 items"],
  [COLOURS, '["red"]', '["pink"]', "must be one of"],
])("a field %s takes %s and not %s", (schema, good, bad, problem) => {
  const problemsWith = (value: string): string[] =>
    formProblems(formOf(`{"__proto__":${schema}}`), objectOf(parseExactJson(`{"__proto__":${value}}`)));
  expect(problemsWith(good)).toEqual([]);
  expect(problemsWith(bad)).toEqual([expect.stringContaining(problem)]);
});

test("a missing field and an unknown one are named", () => {
  expect(formProblems(formOf('{"toString":{"type":"string"}}', ["toString"]), { nmae: "a" })).toEqual([
    'The form has no field "nmae".',
    '"toString" is required.',
  ]);
});

test("the terminal shows defaults, asks again past a limit, and sends what it showed", async () => {
  const form = formOf(`{
    "kept": {"type":"string","default":"green"}, "cleared": {"type":"string","default":"green"},
    "seats": {"type":"integer","minimum":1,"maximum":10}, "id": {"type":"integer"},
    "size": {"enum":[10,1,2]}, "colours": ${COLOURS}, "__proto__": {"type":"boolean"}}`);
  terminal.typed = ["", "-", "500", "5", "9007199254740993", "1", "1 3", "n", "y"];
  const { content } = await askForm(form);
  expect(stringifyJson(content)).toBe(
    '{"kept":"green","cleared":"","seats":5,"id":9007199254740993,"size":1,"colours":["red","blue"],"__proto__":false}',
  );
  expect(terminal.shown).toContain('kept (Enter keeps "green", and - clears it):');
  expect(terminal.shown).toContain('"seats" must be at most 10, not 500.');
  expect(terminal.shown).toContain(`The answer is ${stringifyJson(content, 2)}`);
});

test("Enter alone never sends a form", async () => {
  terminal.typed = [];
  expect(await askForm(formOf('{"sure":{"type":"boolean","default":true}}', ["sure"]))).toEqual({
    action: "decline",
  });
});
