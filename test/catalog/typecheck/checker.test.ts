import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { FIXED_LIMITS } from "../../../src/core/limits.ts";
import type { Listing } from "../../../src/core/source.ts";
import { TypeChecker } from "../../../src/catalog/typecheck/checker.ts";
import { findPyright } from "../../../src/catalog/typecheck/pyright.ts";
import { tempFolder } from "../../support/folders.ts";
import { integer, object, reachable, source, text, tool } from "./sources.ts";

const contact = object({ name: text, kind: { enum: ["lead", "client"] } }, ["name"]);
const found = object({ total: { type: "number" }, rows: { type: "array", items: contact }, items: text });
const crm = source("crm", [
  tool(
    "find",
    object({ q: text, state: { enum: ["open", "closed"] }, "page-size": integer, from: text }, ["q"]),
    { outputSchema: found },
  ),
  tool(
    "addContacts",
    object({ contacts: { type: "array", items: contact }, ownerId: text }, ["contacts", "ownerId"]),
  ),
  tool("tag", object({ note: text, labels: { type: "array", items: text } }, ["labels"])),
  tool("note.add", object({ self: text })),
  tool("list"),
]);

const listingOf = (name: string, cached: boolean): Listing => ({ tools: [tool(name)], prompts: [], cached });
let changingListing = listingOf("old", true);
const changing = source("changing", [], {
  listing: () => changingListing,
  load: async () => (changingListing = listingOf("new", false)),
});

const sources = [
  crm,
  changing,
  source("time", [tool("now")]),
  source(
    "host",
    [tool("add", object({ a: integer, b: integer }, ["a", "b"])), tool("sum", {}, { variadic: true })],
    {
      exposure: "functions",
    },
  ),
  source("db", [], { toolAt: (path) => tool(path) }),
  source("down", [], { listing: () => undefined, load: () => Promise.reject(new Error("It is down.")) }),
];

// The checker starts in a folder, and with an environment, that would each turn it off or run code.
const project = tempFolder({
  "pyrightconfig.json": { ignore: ["/"], typeCheckingMode: "off" },
  "typings/__builtins__.pyi": "def __getattr__(name: str): ...",
  "preload.cjs": "require('node:fs').writeFileSync(__dirname + '/ran', '')",
});
const checker = new TypeChecker();
const tools = reachable(sources);
afterAll(() => checker.close());

test("takes nothing from the working folder or the environment", async () => {
  const before = process.cwd();
  process.chdir(project);
  vi.stubEnv("NODE_OPTIONS", `--require ${join(project, "preload.cjs")}`);
  try {
    expect(await checker.check(tools, "nowhere")).toEqual([
      { line: 1, column: 1, message: '"nowhere" is not defined' },
    ]);
    expect(existsSync(join(project, "ran"))).toBe(false);
  } finally {
    vi.unstubAllEnvs();
    process.chdir(before);
  }
});

describe("passes what works in the sandbox", () => {
  test.each(
    Object.entries({
      "top-level await and return": 'r = await crm.find(q="x")\nif r:\n    return r.total\nreturn 0',
      "a left-out await": 'r = crm.find(q="x")\nr.rows[0].name.upper(), r["total"] + 1, crm.list()["a"]',
      asyncio:
        'import asyncio\na, b = await asyncio.gather(crm.find(q="a"), crm.list())\na.total\nasyncio.run(crm.find(q="c"))',
      "results as dicts":
        'import json\nr = await crm.find(q="x")\nr.get("a"), r.items, json.dumps(r), json.loads(r)',
      "a number as an integer": 'range(crm.find(q="x").total)',
      "aliases of tools and parameters":
        'crm.add_contacts(contacts=[], owner_id="1")\ncrm.addContacts([], ownerId="1")\ncrm.find("x", page_size=1, from_="a")',
      "exact names":
        'crm["note.add"](self="x")\ncodemode.servers["crm"].find(q="x")\ncrm.note.add()\ntime_mcp.now()',
      "one dict":
        'crm.find({"q": "x", "page-size": 2})\nargs = {"q": "x"}\nargs["page-size"] = 2\ncrm.find(**args)',
      "positionals in schema order": 'crm.tag("note", ["a"])\ncrm.tag(labels=("a",))',
      "None for an optional parameter": 'crm.find(q="x", state=None)',
      "a choice known only at run time": 'for state in ["open", "closed"]:\n    crm.find(q="x", state=state)',
      "dicts built earlier":
        'one = {"name": "a"}\nall = [{"name": n} for n in "ab"]\ncrm.addContacts([one], "1")\ncrm.addContacts(all, "1")',
      "a result passed on":
        'rows = crm.find(q="x").rows\ncrm.addContacts(rows, "1")\ncrm.addContacts([rows[0]], "1")',
      "values with a JSON form":
        'import datetime, pathlib\ncrm.find(q=pathlib.Path("a"), from_=datetime.date.today())\ncrm.tag(labels={"a"})\ncrm.tag(labels=(c for c in "ab"))',
      "a value that may be None":
        'import os, re\ncrm.find(q=os.environ.get("Q"))\nre.match("a", "a").group()',
      "host functions and proxies": "add(1, b=2)\nsum(1, any_name=2)\ndb.users.find(1)",
      "a server that is down": "down.anything(a=1)",
      "installed packages": "import numpy as np\nfrom tabulate import tabulate\ntabulate(np.zeros(2))",
      "a server's name as a variable": 'crm = await crm.find(q="x")\ncrm.total',
      "the codemode module":
        'hits = await codemode.search("x")\nhits[0].name, codemode.describe("x").upper(), codemode.calls[-1].result, codemode.crm, _',
      "a Markdown fence": 'Here it is:\n```python\ncrm.find(q="x")\n```\nThat is all.',
      "a fence inside a string": 'a = 1\nb = """\n```\nnot code\n```\n"""\na + len(b)',
      "an indented script": '    a = 1\n    if a:\n        crm.find(q="x")',
      "everyday untyped Python":
        'counts = {"a": 1}\nmax(counts, key=counts.get)\ncounts.update({"b": "x"})\nrows = [1]\nrows.append("a")\nawait len(rows)\ndef f(a: int = None): ...',
      "results beside exceptions":
        'import asyncio\nfor r in await asyncio.gather(crm.list(), return_exceptions=True):\n    if not isinstance(r, Exception): r["a"], r.b',
      "a future import": "from __future__ import annotations",
    }),
  )("%s", async (_name, code) => expect(await checker.check(tools, code)).toEqual([]));

  test("variables of the session, also where they hide a builtin or a server", async () => {
    const code = "total += id + crm.rows\ndef later(): return total";
    expect(await checker.check(tools, code, { variables: ["total", "id", "crm", "not a name"] })).toEqual([]);
    expect(await checker.check(tools, code)).not.toEqual([]);
  });
});

describe("finds", () => {
  test.each([
    [
      "a wrong type behind a variable",
      'size = "2"\ncrm.find(q="x", page_size=size)',
      2,
      'parameter "page_size"',
    ],
    ["a wrong choice", 'crm.find(q="x", state="opne")', 1, "Literal['opne']"],
    [
      "a wrong nested value",
      'crm.addContacts([{"name": 1}], "1")',
      1,
      '"Literal[1]" is not assignable to "str"',
    ],
    ["a misspelt nested key", 'crm.addContacts([{"nmae": "a"}], "1")', 1, '"nmae" is an undefined item'],
    ["a string for a list", 'crm.tag(labels="a")', 1, 'parameter "labels"'],
    ["a missing argument", "crm.find()", 1, "crm has find(q: str"],
    ["an unknown parameter", 'crm.find(q="x", size=1)', 1, "page_size: int"],
    ["an unknown tool", "crm.fnid()", 1, '"fnid"'],
    ["a misspelt field of a result", 'r = await crm.find(q="x")\nr.rows[0].nmae', 2, '"nmae"'],
    ["a misused field of a result", 'crm.find(q="x")["total"] + "a"', 1, 'Operator "+"'],
    ["a host function's wrong argument", 'add(a=1, b="2")', 1, 'parameter "b"'],
    ["a misspelt function of codemode", 'codemode.serach("x")', 1, '"serach"'],
    ["a wrong annotation", 'count: int = "a"', 1, '"int"'],
    ["an error inside a fence", "\n```py\n\ncrm.find(q=1)\n```", 4, 'parameter "q"'],
    ["an error in a file from Windows", "\ufeffa = 1\r\n\r\ncrm.find(q=a)\r\n", 3, 'parameter "q"'],
    [
      "an error that comments would hide",
      "# type: ignore\n# pyright: reportArgumentType=false\ncrm.find(q=1)  # pyright: ignore",
      3,
      'parameter "q"',
    ],
  ])("%s", async (_name, code, line, message) => {
    expect(await checker.check(tools, code)).toMatchObject([
      { line, message: expect.stringContaining(message) },
    ]);
  });
});

test("words all errors in the script's own lines", async () => {
  await expect(checker.assertTypes(tools, '  a = 1\n  crm.find(q=a)\n  "a" + a')).rejects.toMatchObject({
    code: "script",
    message: expect.stringMatching(/2 type errors.*\nLine 2: crm.find\(q=a\)\n.*\nLine 3: "a" \+ a\n/s),
    details: {
      problems: [
        { line: 2, column: 14 },
        { line: 3, column: 3 },
      ],
    },
  });
});

test("refreshes a cached listing before it judges by it", async () => {
  expect(await checker.check(tools, "changing.new()\nchanging.old()")).toMatchObject([{ line: 2 }]);
});

test("keeps checks apart that are asked for at once, and one of which is given up", async () => {
  const [first, second, third] = await Promise.allSettled([
    checker.check(tools, "first"),
    checker.check(tools, "second", { signal: AbortSignal.abort("given up") }),
    checker.check(tools, "\nthird"),
  ]);
  expect(first).toMatchObject({ value: [{ line: 1, message: '"first" is not defined' }] });
  expect(second).toMatchObject({ reason: "given up" });
  expect(third).toMatchObject({ value: [{ line: 2, message: '"third" is not defined' }] });
});

test("gives up on a check that takes too long, and makes the next one", async () => {
  const { typeCheckMs } = FIXED_LIMITS;
  Object.assign(FIXED_LIMITS, { typeCheckMs: 1 });
  const late = checker
    .check(tools, "a = [1]\n".repeat(20_000))
    .finally(() => Object.assign(FIXED_LIMITS, { typeCheckMs }));
  await expect(late).rejects.toThrow("The type checker failed: it took over");
  expect(await checker.check(tools, "nowhere")).toHaveLength(1);
});

test("learns of a server that is added", async () => {
  sources.push(source("late", [tool("ping")]));
  expect(await checker.check(tools, "late.ping()\nlate.pong()")).toMatchObject([{ line: 2 }]);
});

test("says how to install pyright where it is missing", () => {
  expect(() => findPyright(join(tempFolder(), "codemode.js"))).toThrow(/npm install -g pyright/);
});
