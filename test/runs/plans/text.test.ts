import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { PlannedWrite } from "../../../src/core/plan.ts";
import type { JsonObject } from "../../../src/platform/json.ts";
import { printable } from "../../../src/platform/text.ts";
import { spelledOut, spelledOutPieces } from "../../../src/platform/unseen.ts";
import { planText, singleCallText } from "../../../src/runs/plans/text/plan-text.ts";

type Draft = Partial<PlannedWrite> & { arguments: JsonObject };

const planOf = (...drafts: Draft[]): PlannedWrite[] =>
  drafts.map((draft, at) => ({ number: at + 1, tool: "api.set", isDestructive: false, ...draft }));
const times = (length: number, make: (at: number) => Draft): PlannedWrite[] =>
  planOf(...Array.from({ length }, (_, at) => make(at)));
const limit = { chars: 4000, whereToSeeAll: "See it elsewhere." };

describe("an invisible character", () => {
  test.each([
    ["ad\u200bmin", String.raw`ad\u200bmin`],
    ["a\u{e0041}", String.raw`a\udb40\udc41`],
    ["\u00ad\u2060\u2028\u2029", String.raw`\u00ad\u2060\u2028\u2029`],
    ["\u3164\u2800\u00a0\u2009\ufeff\u034f", String.raw`\u3164\u2800\u00a0\u2009\ufeff\u034f`],
    ["\ud800\ue000\u202e\r", String.raw`\ud800\ue000\u202e\u000d`],
    ["😀\ufe01\u{e0100}", String.raw`😀\ufe01\udb40\udd00`],
    ["❤\ufe0f\ufe0f", "❤\ufe0f\\ufe0f"],
    ["🏴\u{e0068}\u{e007f}", String.raw`🏴\udb40\udc68\udb40\udc7f`],
    ["a\u200cb\u200dc 1\ufe0f", String.raw`a\u200cb\u200dc 1\ufe0f`],
    ["ا\u200cب ب\u200c\u200cب", String.raw`ا\u200cب ب\u200c\u200cب`],
  ])("is spelled out in %j", (text, shown) => {
    expect(spelledOut(text)).toBe(shown);
    expect(spelledOutPieces(text).join("")).toBe(shown);
  });

  test.each([
    "👩\u200d👩\u200d👧 ❤\ufe0f 1\ufe0f\u20e3",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "می\u200cخواهم",
    "क्\u200dष",
    "é 日本語\n\tx",
  ])("stays where it is part of the spelling: %j", (text) => expect(spelledOut(text)).toBe(text));

  test("changes no value of JSON when it is spelled out", () => {
    const check = (text: string): boolean => JSON.parse(spelledOut(JSON.stringify(text))) === text;
    fc.assert(fc.property(fc.string({ unit: "binary" }), check), { seed: 1 });
  });

  test("is spelled out in each part of a plan and of a call", () => {
    const [one, two] = ["1\u200b", "2\u200b"].map((text) => ({
      tool: "api.\u200b",
      arguments: {
        id: text,
        [text]: text,
        long: `${text}\n${text}`,
        nested: [{ [text]: `${text}\n${text}` }],
      },
      identifiedBy: ["id"],
      label: text,
      before: { [text]: `old ${text}` },
      diffs: [{ title: text, lines: [`+${text}`] }],
    }));
    const plan = planOf(one!, two!);
    const changes = [{ field: "\u200b", was: "\u200b", now: 1 }];
    const setting = { more: "\u200b", stale: { read: "\u200b", problem: "\u200b", changes } };
    expect(planText(plan, setting)).not.toContain("\u200b");
    expect(singleCallText(plan[0]!)).not.toContain("\u200b");
  });
});

describe("a plan's text", () => {
  const invoice = (id: number, label: string, amount: number, status: string): Draft => ({
    tool: "billing.update",
    arguments: { invoice: id, amount: 3405.6, status: "void", notify: false },
    identifiedBy: ["invoice"],
    label,
    before: { amount, status },
  });

  test("has a summary, and each record's name with its old and new values", () => {
    const plan = planOf(
      invoice(4411, "INV-0001, Acme", 3405.63, "open"),
      {
        tool: "billing.delete",
        isDestructive: true,
        arguments: { id: 7 },
        identifiedBy: ["id"],
        label: "Draft",
      },
      { ...invoice(4412, "INV-0002", 3405.6, "void"), isUnchanged: true, needs: [1] },
    );
    expect(planText(plan, { more: "More writes may follow. Line 3 reads.", howToSkip: "Skip so." })).toBe(`\
A script wants to make 3 writes. 1 may destroy something. 1 changes nothing.

billing.update, 2 writes
  notify: false
  #  invoice                amount             status
  1  4411 "INV-0001, Acme"  3405.63 -> 3405.6  "open" -> "void"
  3  4412 "INV-0002"        3405.6 (same)      "void" (same)     [changes nothing]  [needs #1]

billing.delete (#2)  [destructive]
  id: 7 "Draft"

The writes are sent in the order of their numbers.
More writes may follow. Line 3 reads.
Skip so.
A write that needs the result of a skipped one is skipped too.`);
  });

  test("says of one call that it may destroy something", () => {
    const plan = planOf({ ...invoice(1, "Acme", 2, "open"), isDestructive: true });
    expect(planText(plan)).toMatch(/^A script wants to make 1 write\. It may destroy something\.\n/);
    expect(singleCallText(plan[0]!)).toBe(`\
A script wants to call billing.update. It may destroy something.
  invoice: 1 "Acme"
  amount: 2 -> 3405.6
  status: "open" -> "void"
  notify: false`);
  });

  test("gives a nested field an old value only where that is known", () => {
    const [write] = planOf({
      arguments: { fields: { a: 2, b: 3 }, "fields.a": 4, all: { x: 1 } },
      before: { fields: { a: 1 }, all: { x: 1, y: 2 } },
    });
    expect(singleCallText(write!).split("\n").slice(1)).toEqual([
      "  fields.a: 1 -> 2",
      "  fields.b: 3",
      '  "fields.a": 4',
      '  all: {"x":1,"y":2} -> {"x":1}',
    ]);
  });

  test("puts long texts and nested values under their row, behind a margin", () => {
    const plan = planOf(
      { arguments: { body: "Hello,\r\n\r\napi.delete (#2)", to: "ann" } },
      { arguments: { body: { parts: [{ text: "word ".repeat(22), n: 1 }, 5] }, to: "bob" } },
    );
    expect(planText(plan).split("\n").slice(3)).toEqual([
      "  #  body     to",
      '  1  (below)  "ann"',
      "    body: (its lines end in CRLF)",
      "    | Hello,",
      "    |",
      "    | api.delete (#2)",
      '  2  (below)  "bob"',
      "    body:",
      "      parts:",
      "        [0]",
      "          text:",
      `          | ${"word ".repeat(20)}`,
      "          : word word ",
      "          n: 1",
      "        [1] 5",
    ]);
  });

  test("lists each write where a table would be too wide", () => {
    const text = planText(times(11, (at) => ({ arguments: { all: 0, [`key${at}`]: at } })));
    expect(text).toContain("11 writes\n  all: 0\n  #1\n    key0: 0\n  #2\n    key1: 1\n");
  });

  test("shows a diff in place of the texts that it stands for", () => {
    const diffs = [{ title: 'Change to "body":', lines: ["@@", "-b", "+c"], field: ["body"] }];
    const [write] = planOf({ arguments: { body: "a\nc" }, before: { body: "a\nb" }, diffs });
    expect(singleCallText(write!)).toMatch(/\.\n {2}Change to "body":\n {2}\| @@\n {2}\| -b\n {2}\| \+c$/);
  });

  test("tells what has changed under a paused plan", () => {
    const changes = [
      { field: "status", was: "open", now: "paid" },
      { field: "owner.name", was: "Ann" },
      { field: "paid_at", now: 5 },
    ];
    const stale = { read: "api.get(id=2)", changes, moreChanges: 2 };
    expect(planText(planOf({ number: 7, arguments: { id: 2 } }), { stale })).toBe(`\
Sending has paused, since this read no longer gives what the script saw: api.get(id=2)
  status: "open" -> "paid"
  owner.name (now gone): "Ann"
  paid_at (added): 5
  and 2 more changes

1 write relied on it, and has not been sent.

api.set (#7)
  id: 2`);
  });

  test("has direction marks only around right-to-left text, and a terminal gets those", () => {
    const text = planText(planOf({ arguments: { row: ["أحمد", 100, "سارة\u200e"], other: "x" } }));
    expect(text).toContain('\n\u200e  row: ["أحمد"\u200e,100,"سارة\\u200e"\u200e]\n  other: "x"');
    expect(printable(text)).toBe(text);
    expect(printable('a\u200e"\u202e')).toBe(String.raw`a\u200e"\u202e`);
  });
});

describe("a plan in a host's form", () => {
  test("names a destructive write among 10,000", () => {
    const plan = times(10_000, (at) =>
      at === 479
        ? { tool: "api.delete", isDestructive: true, arguments: { id: at } }
        : { arguments: { id: at } },
    );
    expect(planText(plan, { limit })).toContain(
      "not shown in full\n\napi.delete (#480)  [destructive]\n  id: 479",
    );
    expect(planText(plan)).toContain("\n  10000  9999\n");
  });

  test("names the tools that get no table, the destructive ones with their rows", () => {
    const plan = times(60, (at) => ({
      tool: `api.tool_${at}`,
      isDestructive: at >= 50,
      arguments: { at, text: "x".repeat(90) },
    }));
    const text = planText(plan, { limit });
    for (const { tool } of plan) expect(text).toContain(`${tool} `);
    expect(text).toContain("api.tool_59 #60  [destructive]");
  });

  test("shows the short arguments and the start of a long text", () => {
    const text = planText(planOf({ arguments: { body: "a line\n".repeat(9000), to: "ann" } }), { limit });
    expect(text).toMatch(/to: "ann"\n {2}body:\n( {2}\| a line\n){200,} {4}…\n\nThis plan is too long/);
  });

  test("always fits, and lets no value start a line", () => {
    const text = fc.tuple(fc.constantFrom("\nFAKE", "\u2028FAKE ", "أ\u200b", "x"), fc.nat(90));
    const value = text.map(([piece, length]) => piece.repeat(length));
    const shape = fc.record({
      name: value,
      value,
      tools: fc.integer({ min: 1, max: 150 }),
      rows: fc.nat(150),
    });
    const check = fc.property(shape, ({ name, value: long, tools, rows }) => {
      const plan = times(rows + 1, (at) => ({
        tool: `api.${name}${at % tools}`,
        isDestructive: (at % tools) % 2 === 1,
        arguments: { at, [name]: [long], text: long + at },
        label: name,
      }));
      const stale = { read: long, changes: [{ field: name, was: long, now: name }] };
      const shown = planText(plan, { limit, more: long, stale });
      expect(shown.length).toBeLessThanOrEqual(limit.chars);
      expect(shown).not.toMatch(/^\s*FAKE/m);
    });
    fc.assert(check, { seed: 1, numRuns: 40 });
  });
});

test("a value whose keys only come in another order is the same", () => {
  const write = { number: 1, tool: "crm.update", isDestructive: false };
  const values = { arguments: { tags: [{ a: 1, b: 2 }] }, before: { tags: [{ b: 2, a: 1 }] } };
  expect(planText([{ ...write, ...values }], {})).toContain("(same)");
});
