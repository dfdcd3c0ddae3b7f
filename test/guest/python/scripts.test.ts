import { describe, expect, test } from "vitest";
import { startSandbox } from "../../support/sandbox.ts";
import { startCrm } from "./gateway.ts";

const { run, valueOf, received, codemode } = await startCrm({ maxOutputChars: 4000 });

describe("the value", () => {
  test.each([
    ["x = 2", "2"],
    ["a, b = 1, 2", "[1, 2]"],
    ["x: int = 2\nx += 1", "3"],
    ["x = 1\nif x:\n    x + 1", "2"],
    ["for x in [1]:\n    x", ""],
    ["None", ""],
    ['"a\\nb"', "a\nb"],
    ['""', '""'],
    ["1 > 0", "True"],
    ['{"é": [None, True, 1.5, math.inf], 1: (2,)}', '{"é": [null, true, 1.5, "inf"], "1": [2]}'],
    [
      "import datetime\n[{2, 1}, b'a', datetime.date(2026, 1, 2), Decimal('1.10')]",
      '[[1, 2], "b\'a\'", "2026-01-02", "1.10"]',
    ],
    ["@dataclass\nclass P:\n    x: int\nP(1)", '{"x": 1}'],
    ['namedtuple("P", "x")(1)', '{"x": 1}'],
    ["class P:\n    def __init__(self):\n        self.x = 1\nP()", "P(x=1)"],
    ["class P:\n    def __repr__(self):\n        raise OSError\n[P()]", '["<P, whose repr raised OSError>"]'],
    ['a = {"n": 1}\na["self"] = a\na', '{"n": 1, "self": "<cycle>"}'],
    ['{"a": 1}.keys()', '["a"]'],
    ["10 ** 5000", "1.000000000000000e+5000"],
    ["from math import *\nx: int = 3\nif x:\n    return floor(x / 2)\n9", "1"],
  ])("of %j reads %j", async (script, text) => {
    const { error, outputText } = await run(script);
    expect({ error: error?.traceback, outputText }).toEqual({ outputText: text });
  });

  test("is exact as data", async () => {
    expect(await valueOf('{"id": 2**53 + 1}')).toEqual({ id: 9007199254740993n });
  });

  test("stays in _, as variables stay after a return", async () => {
    await valueOf("def f():\n    return x\nx = 4\nreturn x + 1");
    await valueOf("print()", { keep: true });
    expect(await valueOf("[_, f()]", { keep: true })).toEqual([5, 4]);
  });

  test("an indented script's strings are left as they were sent", async () => {
    expect(await valueOf('  x = """a\n  b\nc"""\n  x')).toBe("a\n  b\nc");
  });

  test("a fence inside a string is text", async () => {
    expect(await valueOf('"""\n```\n"""')).toBe("\n```\n");
  });

  test("sys.exit ends a run normally only with 0", async () => {
    expect(await run("print(1)\nsys.exit(0)\nprint(2)")).toMatchObject({ error: undefined, stdout: "1\n" });
    expect((await run('await asyncio.sleep(0)\nsys.exit("no rows")')).error?.message).toBe(
      "SystemExit: no rows",
    );
  });
});

describe("a value that is too long", () => {
  /** The reply to a script, and the value of the line that its note offers. */
  async function cut(script: string) {
    const { outputText, notes, reply } = await run(script);
    expect(reply.length).toBeLessThanOrEqual(4000);
    const line = /`([^`]+)`$/.exec(notes.join())![1]!;
    return { outputText, note: notes.join(), more: await valueOf(line, { keep: true }) };
  }

  test("as rows gives valid JSON, the size, the shape and the next rows", async () => {
    const { outputText, note, more } = await cut('{"ok": True, "rows": [{"id": i} for i in range(5000)]}');
    expect(JSON.parse(outputText).rows.slice(19)).toEqual([{ id: 19 }, "… 4,980 more items"]);
    expect(note).toContain('2 keys, shaped {"ok": bool, "rows": list[{"id": int}]}');
    expect(more[0]).toEqual({ id: 20 });
  });

  test.each([
    "list(range(9999))",
    "set(range(9999))",
    "{f'key {i}': i for i in range(9999)}",
    "['x' * 99999]",
    "{'page': 'x' * 99999}",
    "[{f'k{j}': {f'm{k}': 'v' * 90 for k in range(30)} for j in range(30)}] * 30",
  ])("stays valid JSON for %s", async (script) => {
    const { outputText, more } = await cut(script);
    expect(Object.keys(JSON.parse(outputText)).length).toBeGreaterThan(0);
    expect(more).not.toHaveProperty("length", 0);
  });

  test("as text keeps its head and tail", async () => {
    const { outputText, more } = await cut('"start " + "x" * 50_000 + " end"');
    expect(outputText).toMatch(/^start x+\n… 50,010 characters in all …\nx+ end$/);
    expect(more).toMatch(/^x+$/);
  });

  test("printed output can be read in the next run", async () => {
    await run('print("x" * 50_000)');
    expect(await valueOf("len(codemode.output)", { keep: true })).toBe(50_001);
  });
});

describe("a traceback", () => {
  test("has the script's own lines, also from an earlier run", async () => {
    await run('def parse(text):\n    return int(json.loads(text)["n"])');
    const { error } = await run('```python\nx = 1\nparse(\'{"n": "a"}\')\n```', { keep: true });
    expect(error?.traceback.split("\n")).toEqual([
      "Traceback (most recent call last):",
      '  File "<script>", line 3',
      `    parse('{"n": "a"}')`,
      '  File "<earlier script>", line 2, in parse',
      '    return int(json.loads(text)["n"])',
      "ValueError: invalid literal for int() with base 10: 'a'",
    ]);
  });

  test.each([
    ["  x = 1\n  1 / 0", 2],
    ["  x = 1\n  y = (", 2],
    ["x = 1\nif not x:\n    return\n1 / 0", 4],
    ["x = 1\n\nawait asyncio.gather(crm.get(id=9))", 3],
    ["x = 1\nbreak", 2],
  ])("of %j cites line %i alone", async (script, line) => {
    expect((await run(script)).error?.traceback.match(/line \d+/g)).toEqual([`line ${line}`]);
  });

  test("shows what led to the error, and the errors of a group", async () => {
    const chained = await run("try:\n    1 / 0\nexcept Exception as e:\n    raise ValueError('bad') from e");
    expect(chained.error?.traceback).toMatch(/ZeroDivisionError[^]*ValueError: bad$/);
    const grouped = await run("async with asyncio.TaskGroup() as tg:\n    tg.create_task(crm.get(id=9))");
    expect(grouped.error?.traceback).toContain("ToolError: crm.get: no row 9");
  });

  test("stays short for runaway recursion, and names the setting", async () => {
    const { error } = await run("def f(n):\n    return g(n)\ndef g(n):\n    return f(n)\nf(0)");
    expect(error).toMatchObject({ type: "RecursionError", code: "limit", setting: "recursionLimit" });
    expect(error?.traceback.length).toBeLessThan(1000);
  });
});

describe("the check before a script starts", () => {
  test("reports every problem at once, and runs nothing", async () => {
    const { error, stdout } = await run(
      'print(1)\ncrm.save(id=1)\ncrm.sav(id=2)\nfor i in range(3):\n    crm.save(id=i, state="shut")\ncmr.find(q="x")\ncrm.get()',
    );
    expect(error?.traceback.match(/^Line \d/gm)).toEqual(["Line 3", "Line 5", "Line 6", "Line 7"]);
    expect({ received, stdout, code: error?.code }).toEqual({ received: [], stdout: "", code: "validation" });
  });

  test.each([
    'async def main():\n    await crm.sav(id=2)\nif __name__ == "__main__":\n    asyncio.run(main())',
    "await asyncio.gather(*(crm.sav(id=i) for i in range(2)))",
    'codemode.servers["crm"]["sav"](id=2)',
    "import crm\nif crm.sav(id=2):\n    pass",
  ])("refuses %j", async (script) => {
    expect((await run(`crm.save(id=1)\n${script}`)).error?.message).toContain("Nothing was run");
    expect(received).toEqual([]);
  });

  test.each([
    "try:\n    crm.sav(id=2)\nexcept Exception:\n    pass",
    "if 0:\n    crm.sav(id=2)",
    "0 and crm.sav(id=2)",
    "[crm.sav(id=i) for i in range(2) if i > 5]",
    "def unused():\n    crm.sav(id=2)",
    "for i in range(2):\n    if i < 5:\n        continue\n    crm.sav(id=2)",
    "if 1:\n    return\ncrm.sav(id=2)",
    "await asyncio.gather(crm.sav(id=2), return_exceptions=True)",
    "async def safely(c):\n    try:\n        await c\n    except Exception:\n        pass\nawait safely(crm.sav(id=2))",
    "import contextlib\nwith contextlib.suppress(Exception):\n    crm.sav(id=2)",
  ])("only warns of %j", async (script) => {
    const { error, notes } = await run(`crm.save(id=1)\n${script}`);
    expect({ error: error?.traceback, received }).toEqual({ received: ["save 1"] });
    expect(notes.join()).toContain('no tool "sav"');
  });

  test.each([
    'def shout(crm):\n    return crm.upper()\nshout("a")',
    'crm = crm.find(q="x")\ncrm.total-len("a")',
    'given = {"id": 1}\ncrm.save(**given)',
    'exec("def made(): return 1")\nmade()',
  ])("lets %j pass", async (script) => {
    expect(await run(script)).toMatchObject({ error: undefined, notes: [] });
  });

  test("can be all that is done", async () => {
    await run("pass");
    expect((await codemode.execute("crm.save(id=1)", { checkOnly: true })).error).toBeUndefined();
    expect((await codemode.execute("crm.save()", { checkOnly: true })).error?.code).toBe("validation");
    expect(received).toEqual([]);
  });
});

test("log reaches the host, and ask_llm says what it needs", async () => {
  const heard: string[] = [];
  const { error } = await codemode.execute(
    'codemode.log("row", 1, level="warning")\nawait codemode.ask_llm("Why?")',
    {
      log: (level, text) => heard.push(`${level}: ${text}`),
    },
  );
  expect(heard).toEqual(["warning: row 1"]);
  expect(error?.message).toContain("llm");
});

test("the runner asks nothing that it need not, and follows changes of servers", async () => {
  const bare = await startSandbox();
  expect((await bare.run("nothing()")).error?.type).toBe("NameError");
  expect((await bare.run("await crm.find()")).error?.text).toContain("No MCP server is loaded");

  const [a, b] = ["a", "b"].map((name) => ({ global: name, server: name }));
  expect((await bare.run("b = len([1])", { bindings: [a!, b!] })).value?.text).toBe("1");
  expect((await bare.run("1", { checkOnly: true })).variables).toEqual(["b", "_"]);
  const after = await bare.run('["a" in globals(), b, list(codemode.servers)]', { bindings: [b!] });
  expect(after.value?.data).toEqual([false, 1, ["b"]]);
});
