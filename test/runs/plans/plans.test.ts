import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { PlannedWrite, Question, Settings } from "../../../src/index.ts";
import { sendJson, serve } from "../../sources/mcp/web.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer, serverWithTools } from "../../support/servers.ts";

const open = { type: "object", additionalProperties: true };
const echoing = serverWithTools([
  { name: "make", inputSchema: open },
  { name: "edit", inputSchema: open },
  { name: "read", inputSchema: open, annotations: { readOnlyHint: true } },
]);

function planner(settings: Settings = {}) {
  const gateway = startGateway({ mock: mockServer(), other: mockServer(), echo: echoing }, settings);
  let seen = 0;
  /** Gives the stages that were shown, and the rows that the run added to `mock`. */
  async function run(code: string, { action = "accept", ...options }: any = {}) {
    const questions: Question[] = [];
    const ask = (question: Question) => (questions.push(question), { action });
    const execution = await gateway.execute(code, { plan: true, ask, ...options });
    const all = (await gateway.execute("await mock.rows()")).output as any[];
    const rows = all.slice(seen);
    seen = all.length;
    const stages = questions.map(({ approval }: any) => approval.plan as PlannedWrite[]);
    return { ...execution, rows, stages, questions, sizes: stages.map((stage) => stage?.length) };
  }
  return run;
}

const site = await serve((request, response) =>
  sendJson(response, 200, request.url === "/graphql" ? { data: { twice: 14 } } : { method: request.method }),
);

describe("a plan", () => {
  const outputDir = tempFolder();
  const run = planner({
    maxCalls: 100,
    allowNet: ["127.0.0.1"],
    outputDir,
    apis: {
      shop: {
        graphql: `${site.origin}/graphql`,
        schema: join(tempFolder({ "shop.graphql": "type Query { twice(n: Int!): Int }" }), "shop.graphql"),
      },
    },
    policy: { deny: [{ tool: "mock.slow_write", args: { i: "secret*" } }] },
  });

  test("shows all writes at once, and fills in placeholders as it sends", async () => {
    const { sizes, questions, rows, stdout, output } = await run(`made = []
for n in range(3):
    ticket = await echo.make(url=f"u{n}", tags=[n])
    made.append(ticket)
    await mock.append(row=[f"Opened {ticket.url}", ticket["tags"][-1]])
    print("made", ticket.url)
made[0]`);
    expect([sizes, stdout, output]).toEqual([[6], "made u0\nmade u1\nmade u2\n", { url: "u0", tags: [0] }]);
    expect(rows).toEqual([0, 1, 2].map((n) => [`Opened u${n}`, n]));
    expect(questions[0]!.message).toMatch(
      /echo.make, 3 writes {2}\[destructive\]\n {2}# {2}url {3}tags\n {2}1 {2}"u0" {2}\[0\]/,
    );
    expect(questions[0]!.message).toContain('4  ["Opened <url of #3>","<tags[-1] of #3>"]');
    expect((await run("[type(made[2]).__name__, made[2].url]", { plan: false })).output).toEqual([
      "AttrDict",
      "u2",
    ]);
  });

  test.each([
    "t.none is None",
    "isinstance(t.n, int)",
    "type(t.n).__name__",
    "bool(t.no)",
    "len(f'{t.s}')",
    "f'{t.s}'.upper()",
    "f'{t.n:03}'.zfill(4)",
    "f'{t.s!r}' * 2",
    "json.dumps([t.n, {'k': (t.s,)}], default=str)",
    "list(x.s for x in [t])",
    "','.join({1: t.s}.values())",
    "'%s-%d' % (t.s, t.n)",
    "t.n + 1",
    "sum([t.n, t.n])",
    "sorted([t.n, 3])",
    "{t.s: 1}",
    "t.s in 'abc'",
    "None in [t.none]",
    "t.get('x', [2])",
    "hasattr(t, 'x')",
    "t.items",
    "[*t.list]",
    "t.s[::-1] == 'ba'",
    "str([t.s])",
    "t.no or 5",
    "Decimal(t.n) * 2",
    "earlier()",
    "','.join(map(lambda n: f'{t.s}/{n}', [1, 2]))",
    "re.sub('x', lambda m: t.s, 'axb')",
    "json.dumps([{1: t.n}.values(), {1: t.s}.values()], default=list)",
    "json.dumps(zip([t.n], (t.none,)), default=list)",
  ])("ends its stage for %s, which gives what it would without a plan", async (look) => {
    const code = `t = await echo.make(none=None, n=7, no=False, s="ab", items=[1], list=[2])\nv = ${look}\nawait mock.append(row=1)\nv`;
    await run("def earlier(): return t.none is None and type(t) is not int and alias is None", {
      plan: false,
    });
    const [plain, planned] = [
      await run(code.replace("\n", "\nalias = t.none\n"), { plan: false }),
      await run(code.replace("\n", "\nalias = t.none\n")),
    ];
    expect([planned.error, planned.output, planned.sizes]).toEqual([undefined, plain.output, [1, 1]]);
  });

  test.each([
    ["a key that is changed later", "old = t.n\nt['n'] = 99\nold"],
    ["text of a list that is changed later", "s = f'{t.list}'\nprint(t.list)\nt.list.append(5)\ns"],
    [
      "a changed result in a later write",
      "t.list.append(5)\nawait mock.append(row=f'{t} {(await echo.make(n=1)).n}')\n1",
    ],
    ["a list that grows in place", "alias = t.list\nalias += [3]\nt.list"],
    ["a missing key that is only printed", "print(t.nope)"],
    ["a missing key that is never used", "x = t.nope\n1"],
    [
      "captured output",
      "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as b: print(t.s)\nb.getvalue()",
    ],
    ["the order of output", "import pprint\nprint(t.s); pprint.pprint(1); print(2)"],
    ["the order within an f-string", "xs = [1, 2]\nf'{xs} {xs.pop()}'"],
    ["eval", "x = t.none\neval('x is None')"],
    ["a write in an earlier run's function", "[writes(), await writes_later()]"],
    [
      "a callback of an earlier run's function",
      "async def mine(): return (await mock.set(v=None)).v\nawait calls_back(mine)",
    ],
    ["__str__", "class A:\n    def __str__(self): return f'<{t.s}>'\nf'{A()}'"],
    ["a generator", "def rows(): yield from [t.none]\njson.dumps(rows(), default=list)"],
    ["a library's container", "os.environ['X'] = t.s\nos.environ['X']"],
    [
      "a list in an object",
      "import dataclasses\n@dataclasses.dataclass\nclass R: ids: list\nr = R([])\nr.ids.append(t.s)\nr",
    ],
    ["a named tuple's module", "import collections\ncollections.namedtuple('P', 'a').__module__"],
    ["deep data", "n = None\nfor _ in range(3000): n = [n]\ncallable(n)"],
  ])("gives what it would without a plan for %s", async (_what, rest) => {
    const earlier = `def writes(): return mock.set(v=None).v is None
async def writes_later(): return (await mock.set(v=None)).v is None
async def calls_back(f): return (await f()) is None`;
    await run(earlier, { plan: false });
    const outcome = async (plan: boolean) => {
      const { output, stdout, error, rows } = await run(
        `t = await echo.make(none=None, n=7, s="ab", list=[2])\n${rest}`,
        { plan },
      );
      return { output, stdout, rows, error: error?.message.split("\n")[0] };
    };
    expect(await outcome(true)).toEqual(await outcome(false));
  });

  test("keeps one stage through the script's own functions, `map`, `partial` and `gather`", async () => {
    const { sizes, rows } = await run(`import functools
def make(n): return echo.make(n=n)
async def link(n): return (await functools.partial(echo.make, n=n)()).n
made = [*list(map(lambda n: make(n).n, [1])), *await asyncio.gather(link(2), link(3))]
await mock.append(row=made)`);
    expect([sizes, rows]).toEqual([[4], [[1, 2, 3]]]);
  });

  test("leaves real values in objects and closures for the next run", async () => {
    await run(`from types import SimpleNamespace
kept = SimpleNamespace(ids=[])
kept.ids.append((await echo.make(id=None)).id)
class Kept: id = echo.make(id=None).id
keys = {((await echo.make(id=None)).id, 1): 1}
def keep(x): return lambda: x
recall = keep((await echo.make(id=None)).id)`);
    expect(
      (await run("[x is None for x in (kept.ids[0], Kept.id, [*keys][0][0], recall())]", { plan: false }))
        .output,
    ).toEqual([true, true, true, true]);
  });

  test("sends no read whose placeholder was dropped while the user was asked", async () => {
    const code = `t = await echo.make(s="ab")
read = asyncio.create_task(echo.read(x=t.s))
while not os.path.exists("asked"): await asyncio.sleep(0.01)
1 / 0`;
    const ask = () => (writeFileSync(join(outputDir, "asked"), ""), new Promise(() => {}));
    expect((await run(code, { ask })).error?.message).toContain("ZeroDivisionError");
    expect(
      (await run("[call.tool for call in codemode.calls if 'plan:' in str(call.arguments)]")).output,
    ).toEqual([]);
  });

  test("takes an answer that is not one of its form's for a no", async () => {
    const ask = () => ({ action: "accept", content: { decision: "Deny" } });
    expect((await run("await mock.append(row=1)", { ask })).rows).toEqual([]);
  });

  test("writes each kind of value into text as Python does", async () => {
    const code = String.raw`t = await echo.make(answer='{"a": [1.0, 2.50, -3, true, null, "it\'s\\n\\u00a0é"], "id": 9007199254740993, "f": [1e-5, -0.0, 1.5e16, 2e-100]}')
await mock.append(row=f"{t} {t.a[0]} {t.a[3]} {t.a[5][1]} {t.id}")`;
    const [plain, planned] = [await run(code, { plan: false }), await run(code)];
    expect([planned.rows, planned.sizes]).toEqual([plain.rows, [2]]);
  });

  test("ends its stage for a read from the same server, a read of a placeholder, or a file that a write may touch", async () => {
    const { sizes, output } = await run(`await mock.set(v=1); await other.get(); await mock.set(v=2)
a = (await mock.get()).v
b = await other.echo(x=(await mock.set(v=3)).v)
await workspace.write_file(path="a.txt", content="new")
[a, b.x, open("a.txt").read()]`);
    expect([sizes, output]).toEqual([
      [2, 1, 1],
      [2, 3, "new"],
    ]);
  });

  test("sends nothing that was declined, and no `except` goes on", async () => {
    const code =
      "t = await mock.append(row=1)\ntry: t.count + 1\nexcept BaseException: pass\nawait mock.append(row=2)";
    const { error, rows, sizes } = await run(code, { action: "decline" });
    expect([error?.code, error?.message, rows, sizes]).toEqual([
      "policy",
      expect.stringContaining("did not approve"),
      [],
      [1],
    ]);
    expect((await run("await mock.append(row=t)", { plan: false })).reply).toContain("planned and not sent");
    // The lost value does not stand in the way of code that has no use for it.
    await run("def unrelated(): return 1", { plan: false });
    expect((await run("await mock.append(row=unrelated())\nunrelated()")).output).toBe(1);
  });

  test("drops what it collected when the script raises, or passes maxCalls", async () => {
    for (const code of ["await mock.append(row=1)\n1 / 0", "for n in range(101): await mock.append(row=n)"]) {
      const { reply, rows, sizes } = await run(code);
      expect([reply, rows, sizes]).toEqual([
        expect.stringMatching(/collected writes? (was|were) not sent/),
        [],
        [],
      ]);
    }
  });

  test("stops at the first failure, and a retry is planned too and repeats nothing", async () => {
    const failed = await run("await mock.append(row=1)\nawait mock.fail()\nawait mock.append(row=2)");
    expect([failed.error?.message, failed.rows]).toEqual([
      "Write #2 of the plan failed, so the run stopped. mock.fail: it failed",
      [1],
    ]);
    const retried = await run("await mock.append(row=1)\nawait mock.append(row=2)", {
      resume: failed.id,
      plan: undefined,
    });
    expect([retried.sizes, retried.rows]).toEqual([[1], [2]]);
  });

  test("lets a script that catches failures see them", async () => {
    const caught = await run(
      "await mock.append(row=1)\ntry: await mock.fail()\nexcept codemode.ToolError: await mock.append(row='caught')",
    );
    expect([caught.error, caught.sizes, caught.rows]).toEqual([undefined, [2, 1], [1, "caught"]]);
    const gathered = await run(
      "[type(r).__name__ for r in await asyncio.gather(mock.append(row=1), mock.fail(), mock.append(row=2), return_exceptions=True)]",
    );
    expect([gathered.output, gathered.sizes, gathered.rows]).toEqual([
      ["AttrDict", "ToolError", "AttrDict"],
      [3],
      [1, 2],
    ]);
  });

  test.each([
    ["await mock.slow_write(i=t.s)", "policy denies"],
    ["await mock.delete(id=t.s)", "must be an int"],
    [`await mock.append(row=f"{await echo.make(answer='[NaN]')}")`, "JSON cannot carry"],
    ["await mock.append(row=t.nope)", 'has no "nope"'],
  ])("checks %s again once it is filled in", async (write, refusal) => {
    const { error, sizes, rows } = await run(
      `t = await echo.make(s="secret")\n${write}\nawait mock.append(row=1)`,
    );
    expect([error?.message, sizes, rows]).toEqual([
      expect.stringContaining(refusal),
      [expect.any(Number)],
      [],
    ]);
  });

  test("shows edits as diffs, keeps arguments as text, and says what a long form leaves out", async () => {
    const { questions } = await run(String.raw`await workspace.read_file(path="a.txt")
await workspace.write_file(path="a.txt", content="new\nmore\n")
await echo.edit(edits=[{"oldText": "a", "newText": "b\x1b[2J"}], **{"x\nmock.set": "\nfake"})`);
    expect(questions[0]!.message).toMatch(
      /against what call #\d+ read:[^]*\| \+more[^]*\| -a\n {2}\| \+b\\u001b/,
    );
    expect(questions[0]!.message).not.toMatch(/^\s*(fake|mock\.set)/m);

    const long = await run("for n in range(90): await echo.make(text=str(n) * 300)\nawait mock.delete(id=1)");
    expect(long.questions[0]!.message).toMatch(
      /not shown in full: #\d+-90\n\nmock.delete \(#91\) {2}\[destructive\][^]*codemode approve r\w+/,
    );
    expect([long.sizes, long.questions[0]!.message.length < 5000]).toEqual([[91], true]);
  });

  test("sends a GraphQL query that was collected because its text held a placeholder", async () => {
    const { output, sizes } = await run(
      `t = await echo.make(n=7)\nawait shop.graphql(f"{{ twice(n: {t.n}) }}")`,
    );
    expect([output, sizes]).toEqual([{ twice: 14 }, [2]]);
  });

  test("takes in an HTTP request that writes", async () => {
    const code = `from urllib.request import urlopen\n[json.load(urlopen("${site.origin}", data))["method"] for data in (None, b"x=1")]`;
    const { stages, output } = await run(code);
    expect([output, stages]).toMatchObject([
      ["GET", "POST"],
      [[{ tool: "net.request", arguments: { method: "POST", body: "x=1" } }]],
    ]);
  });

  test("ends as the same script does without one, and sends just what it showed", async () => {
    const slot = fc.nat(2).map((n) => `v${n}`);
    const value = fc.oneof(
      fc.nat(9).map(String),
      slot,
      slot.map((v) => `f"<{${v}}>"`),
      slot.map((v) => `[{"k": ${v}}]`),
    );
    const line = fc.oneof(
      fc.tuple(slot, value).map(([v, x]) => `${v} = (await other.set(v=${x})).v`),
      value.map((x) => `await mock.append(row=${x})`),
      value.map((x) => `for n in range(2): await mock.append(row=[n, ${x}])`),
      value.map((x) => `await asyncio.gather(mock.append(row=${x}), other.set(v=${x}))`),
      slot.map((v) => `${v} = (await other.get()).v`),
      slot.map((v) => `if ${v} == 3: await mock.append(row="three")`),
      value.map((x) => `try: await mock.fail()\nexcept codemode.ToolError: await mock.append(row=${x})`),
      slot.map((v) => `print(${v})`),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(line, { maxLength: 8 }), async (lines) => {
        const code = [
          "v0 = v1 = v2 = (await other.set(v=3)).v",
          ...lines,
          "[v0, v1, v2, (await other.get()).v]",
        ].join("\n");
        const [plain, planned] = [await run(code, { plan: false }), await run(code)];
        expect([planned.error, planned.output, planned.rows, planned.stdout]).toEqual([
          undefined,
          plain.output,
          plain.rows,
          plain.stdout,
        ]);
        const shown = planned.stages.flat().filter(({ tool }) => tool === "mock.append");
        expect(shown).toHaveLength(planned.rows.length);
        shown.forEach((write, at) =>
          expect(planned.rows[at]).toEqual(write.placeholders ? expect.anything() : write.arguments.row),
        );
        await run("await other.set(v='untouched')", { plan: false });
        expect((await run(code, { action: "decline" })).rows).toEqual([]);
        expect(await run("(await other.get()).v")).toMatchObject({ error: undefined, output: "untouched" });
      }),
      { seed: 15, numRuns: 40 },
    );
  });
});

test('"approve": "plan" collects from the first write that the policy asks about', async () => {
  const run = planner({ approve: "plan", policy: { ask: ["mock.set"] } });
  expect((await run("await mock.append(row=1)", { plan: undefined })).sizes).toEqual([]);
  const { sizes, rows } = await run(
    "await mock.append(row=2)\nawait mock.set(v=1)\nawait mock.append(row=3)",
    { plan: undefined, action: "decline" },
  );
  expect([sizes, rows]).toEqual([[2], [2]]);
});
