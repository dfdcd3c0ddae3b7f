import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sendJson, serve } from "../../sources/mcp/web.ts";
import { tempFolder } from "../../support/folders.ts";
import { serverWithTools } from "../../support/servers.ts";
import { startTracker } from "../../support/tracker.ts";

const byId = { type: "object", required: ["id"], properties: { id: {} }, additionalProperties: true };
const reads = { inputSchema: byId, annotations: { readOnlyHint: true } };
const echo = serverWithTools([
  { name: "edit", inputSchema: byId },
  { name: "get", ...reads },
]);
const graph = await serve((_, response) => sendJson(response, 200, { data: { item: "i", rename: "r" } }));
const schema = `type Query { item(id: ID!): String }
input Renaming { id: ID!, name: String }
type Mutation { rename(input: Renaming!): String }`;
const scripts = tempFolder({
  "tidy.py": `async def main():\n    """Tidies."""\n    await api.edit(id=1, title="a")\n    await api.list()\n`,
});
const outputDir = tempFolder();
const { run, issues, locked, origin } = await startTracker(
  { echo },
  {
    outputDir,
    scripts: [scripts],
    policy: { ask: [{ tool: "api.get", args: { id: 102 } }] },
    apis: { shop: { graphql: graph.origin, schema: join(tempFolder({ "s.graphql": schema }), "s.graphql") } },
  },
);

/** The same script with and without a plan must send the same and end alike. */
async function compared(code: string, { isConcurrent = false } = {}) {
  const endOf = ({ output, stdout, writes, error }: Awaited<ReturnType<typeof run>>) => ({
    output,
    stdout,
    writes: isConcurrent ? writes.toSorted() : writes,
    error: error?.message,
  });
  const plain = await run(code, { plan: false });
  const planned = await run(code);
  expect(endOf(planned)).toEqual(endOf(plain));
  return planned;
}

const TASK = `async def one(k):
    async with limit:
        i = await api.get(id=k)
        return await api.edit(id=k, title=i.title + "!")\n`;

describe("one prompt for a job", () => {
  test.each([
    [
      "a read before each write",
      20,
      "for k in range(1, 21):\n    i = api.get(id=k)\n    api.delete(id=i.id)",
    ],
    ...["for", "async for"].map((loop): [string, number, string] => [
      `${loop} over pages`,
      38,
      `${loop} i in codemode.paginate(api.list):
    if i.id > 2:
        r = await api.edit(id=i.id, title=i.title.upper())
        print(r.title, f"is {r['id']}", r)`,
    ]),
    [
      "the pages of each record's comments",
      5,
      `for k in range(1, 6):
    comments = [c async for c in codemode.paginate(api.comments, id=k)]
    await api.edit(id=k, title=str(len(comments)))`,
    ],
    ["MCP tools", 3, "for k in 'abc':\n    await echo.edit(id=(await echo.get(id=k)).id)"],
    ["GraphQL", 3, "for k in 'abc':\n    await shop.rename(input={'id': k, 'name': await shop.item(id=k)})"],
    [
      "writes after reads whose failures were gathered",
      2,
      `found = await asyncio.gather(*[api.get(id=k) for k in (1, 99, 2)], return_exceptions=True)
for i in found[::2]:
    await api.delete(id=i.id)`,
    ],
  ])("with %s, and a dry run lists it all", async (_, size, code) => {
    const { sizes, questions, error } = await compared(code);
    expect(error).toBeUndefined();
    expect(sizes).toEqual([size]);
    expect(questions[0]).not.toHaveProperty("more");
    const dry = await run(code, { dryRun: true });
    expect(dry.plan).toHaveLength(size);
    expect(dry).not.toHaveProperty("more");
  });

  test.each([
    ["a semaphore", 3, ""],
    ["gathered failures", 99, ", return_exceptions=True"],
  ])("with tasks that read and then write, and %s", async (_, places, option) => {
    const code = `limit = asyncio.Semaphore(${places})\n${TASK}await asyncio.gather(*[one(k) for k in range(1, 21)]${option})`;
    expect((await compared(code, { isConcurrent: true })).sizes).toEqual([20]);
  });

  test("but a read of a written record sees the write", async () => {
    const { sizes, output } = await compared(`api.edit(id=1, title="a")\napi.get(id=2)\napi.get(id=1).title`);
    expect(output).toBe("a");
    expect(sizes).toEqual([1]);
  });

  test("and a script that polls another record does not wait for ever", async () => {
    const code = `api.edit(id=1, spawn=1)\nwhile api.get(id=2).title != "done": time.sleep(0.1)`;
    const ask = () => (issues.set(2, { id: 2, title: "done" }), { action: "accept" });
    expect((await run(code, { ask })).writes).toEqual(["PATCH 1"]);
  });

  test("and a read that fails early is made again, unseen", async () => {
    const { output, notes } = await compared(`api.edit(id=1, spawn=1)
[api.get(id=101).title, [(c.tool, c.state) for c in codemode.calls[-2:]]]`);
    expect(output).toEqual([
      "spawned",
      [
        ["edit", "done"],
        ["get", "done"],
      ],
    ]);
    expect(notes.join()).not.toContain("fail");
  });

  test("as is one that is flagged, and the user is asked about it once", async () => {
    const { questions, notes, output } = await run(`api.edit(id=2, spawn=1)\napi.get(id=102).title`);
    expect(output).toBe("spawned");
    expect(questions.map(({ more }) => more)).toEqual([undefined, expect.stringContaining("which failed")]);
    expect(notes).toEqual([]);
  });

  test("with codemode.calls in the script's order", async () => {
    const { output, sizes } = await compared(`for k in (1, 2, 3):
    api.get(id=k)
    api.delete(id=k)
    echo.get(id=k)
[f"{c.name} {c.arguments.id}" for c in codemode.calls[-9:]]`);
    expect((output as string[]).slice(0, 4)).toEqual([
      "api.get 1",
      "api.delete 1",
      "echo.get 1",
      "api.get 2",
    ]);
    expect(sizes).toEqual([3]);
  });

  test("and a retry gives the script what it had read", async () => {
    const code = `titles = []
for k in range(1, 6):
    titles.append(api.get(id=k).title)
    api.edit(id=k, title="new")
titles`;
    locked.add(3);
    const first = await run(code);
    locked.clear();
    expect(first.writes).toEqual(["PATCH 1 new", "PATCH 2 new"]);
    const second = await run(code, { resume: first.id });
    expect(second.output).toEqual(["t1", "t2", "t3", "t4", "t5"]);
    expect(second.sizes).toEqual([3]);
    expect(second.reply).toContain("Replayed from the journal, not sent: api.get ×5, api.edit ×2");
    expect(issues.get(5)).toEqual({ id: 5, title: "new" });
  });
});

const MANAGER = `class Paused:
    async def __aenter__(self): await api.post(name="begin")
    async def __aexit__(self, kind, *_): await api.post(name="rollback" if kind else "commit")\n`;

describe("a stage that ends early says why", () => {
  writeFileSync(join(outputDir, "helper.py"), "def send(tool): return tool(name='m')");
  test.each([
    ["api.list()", "Line 2 reads api.list, which may depend on these writes."],
    ["list(codemode.paginate(api.list))", "Line 2 reads api.list, which may depend on these writes."],
    ["await asyncio.gather(api.get(id=1))", "Line 2 reads api.get, which may depend on these writes."],
    ["api.get(id=101)", "Line 2 reads api.get, which failed without these writes."],
    ["def f():\n    return r.id > 1\nf()", "Line 3 looks at the result of write #1."],
    ["echo.get(id=r.id)", "Line 2 passes the result of a write to the read echo.get."],
    ["codemode.calls", "Line 2 reads codemode.calls, which must list these writes."],
    [
      "echo.edit(id='/workspace/a')\nx = 1\nos.path.exists('/workspace/a')",
      "Line 4 uses a file after a write",
    ],
    [
      "open('/workspace/b', 'w').close()\necho.edit(id='/workspace/b')\necho.get(id='/workspace/b')",
      "Line 4 calls echo.get, which needs the files",
    ],
    ["try:\n    api.post(name='t')\nexcept Exception: pass", "Line 3 calls api.post inside try"],
    [
      "import contextlib\nwith contextlib.suppress(Exception):\n    api.post(name='t')",
      "Line 4 calls api.post inside a with block",
    ],
    [
      "await asyncio.gather(api.post(name='g'), return_exceptions=True)",
      "Line 2 calls api.post while the script gathers failures",
    ],
    [
      `import urllib.request\nurllib.request.urlopen("ORIGIN/events", b'{"name": "h"}')`,
      "Line 3 writes by an HTTP request",
    ],
    ["import helper\nhelper.send(api.post)", "Line 3 calls api.post through an imported module"],
    ["eval('1')", "Line 1 calls api.edit in a script that names eval or exec."],
    ["await scripts.tidy()", "Line 4 of the saved script tidy reads api.list"],
  ])("for %s", async (middle, why) => {
    const code = `r = api.edit(id=1, spawn=1)\n${middle.replace("ORIGIN", origin)}\napi.post(name="last")`;
    const { questions, error } = await run(code);
    expect(error).toBeUndefined();
    expect(questions[0]!.more).toContain(`More writes may follow. ${why}`);
    expect(questions[0]!.message).toContain(why);
    if (!middle.includes("eval")) expect(questions.at(-1)).not.toHaveProperty("more");
  });

  const LOOP = "for k in (1, 2, 3):\n    api.list()\n    api.delete(id=k)";
  const WHY = "Line 2 reads api.list, which may depend on these writes.";
  const ADVICE = `${WHY} For one prompt, read first and write after.]`;

  test("to the model, once for each cause", async () => {
    const { reply, sizes } = await run(LOOP);
    expect(sizes).toEqual([1, 1, 1]);
    expect(reply.split("Line 2")).toHaveLength(2);
    expect(reply).toContain(`[More writes followed in a further plan. ${ADVICE}`);
  });

  test("but not once it is known that nothing followed", async () => {
    expect((await run("api.delete(id=1)\napi.list()")).reply).not.toContain("More writes");
  });

  test("after a denial", async () => {
    expect((await run(LOOP, { action: "decline" })).reply).toContain(`[More writes may follow. ${ADVICE}`);
  });

  test("in a dry run", async () => {
    const { more, reply } = await run(LOOP, { dryRun: true });
    expect(more).toBe(`More writes may follow. ${WHY}`);
    expect(reply).toContain(ADVICE);
  });
});

describe("a clean-up is asked about and sent", () => {
  const post = (name: string): string => `await api.post(name="${name}")`;
  const guarded = (body: string, cleanUp = post("undo")): string =>
    `${post("begin")}\ntry:\n    ${body}\nfinally:\n    ${cleanUp}`;
  test.each([
    ["in finally", guarded(post("bad"))],
    ["when the script raises", guarded("1 / 0")],
    ["when a read fails", guarded("await api.get(id=99)")],
    ["at sys.exit", guarded("sys.exit(1)")],
    ["when the script raises afterwards", `${guarded(post("work"))}\n1 / 0`],
    ["through a helper", `async def undo(): ${post("undo")}\n${guarded(post("bad"), "await undo()")}`],
    [
      "through gather",
      `async def undo(): ${post("undo")}\n${guarded(post("bad"), "await asyncio.gather(undo(), undo())")}`,
    ],
    [
      "in an except that raises again",
      `try:\n    ${post("bad")}\nexcept Exception:\n    ${post("undo")}\n    raise`,
    ],
    [
      "after a failure in else",
      `try: pass\nexcept KeyError: pass\nelse: ${post("bad")}\nfinally: ${post("undo")}`,
    ],
    ["after a failure in except", `try: {}[1]\nexcept KeyError: ${post("bad")}\nfinally: ${post("undo")}`],
    ["in __aexit__", `${MANAGER}async with Paused():\n    ${post("bad")}`],
    [
      "in nested managers",
      `${MANAGER}async with Paused(), Paused():\n    async with Paused(): ${post("bad")}`,
    ],
    ["after a commit", `${MANAGER}async with Paused():\n    ${post("work")}\n1 / 0`],
    [
      "in __exit__",
      `class Paused:
    def __enter__(self): return 5
    def __exit__(self, *_): return bool(api.post(name="undo"))
with Paused() as five:
    api.post(name="bad")
five`,
    ],
    [
      "in a contextlib generator",
      `import contextlib
@contextlib.asynccontextmanager
async def paused():
    try: yield
    finally: ${post("undo")}
async with paused(): ${post("bad")}`,
    ],
    [
      "from an ExitStack",
      `import contextlib
with contextlib.ExitStack() as stack:\n    stack.callback(lambda: api.post(name="undo"))\n    ${post("bad")}`,
    ],
  ])("%s", async (_, code) => {
    const { writes, stages } = await compared(code);
    expect(writes.at(-1)).toMatch(/undo|rollback|commit/);
    expect(stages.at(-1)!.at(-1)!.arguments).toEqual({ name: writes.at(-1) });
  });

  test("and its prompt says that the script has failed", async () => {
    const { more } = await run(guarded("1 / 0"), { dryRun: true });
    expect(more).toContain("Line 3 has failed, and these writes include the script's clean-up.");
  });

  test("and a denial does not hide that", async () => {
    expect((await run(guarded("1 / 0"), { action: "decline" })).reply).toContain("ZeroDivisionError");
  });

  test("but not for a block that the script would never have come to", async () => {
    const { writes, error } = await run(`r = ${post("bad")}\ntry: r.name == "x"\nfinally: ${post("undo")}`);
    expect(writes).toEqual([]);
    expect(error!.message).toContain("bad event");
  });

  test("while other writes of a script that raises are dropped", async () => {
    const { writes, sizes } = await run(`try: pass\nfinally: pass\n${post("work")}\n1 / 0`);
    expect([...writes, ...sizes]).toEqual([]);
  });

  test.each([
    "with open('/tmp/log', 'w')",
    "with decimal.localcontext()",
    "with contextlib.closing(io.StringIO())",
    "with timed()",
    "async with asyncio.Lock(), asyncio.timeout(60)",
    "async with asyncio.TaskGroup()",
    "try: int('x')\nexcept ValueError",
  ])("and `%s` ends no stage", async (opening) => {
    const timed = "import contextlib, decimal, io\n@contextlib.contextmanager\ndef timed(): yield\n";
    const { sizes } = await run(`${timed}${opening}:\n    ${post("a")}\n    ${post("b")}\n${post("c")}`);
    expect(sizes).toEqual([3]);
  });
});
