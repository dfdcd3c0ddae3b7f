import { describe, expect, test } from "vitest";
import { ROWS, startCrm } from "./gateway.ts";

const { run, valueOf, received } = await startCrm(
  { globals: { team: { name: "core" } }, env: { REGION: "eu" }, policy: { deny: ["mock.throw"] } },
  {
    tools: {
      twice: (n: number) => n * 2,
      refuse: () => Promise.reject(new RangeError("too far")),
    },
    proxyTools: { db: (...given: unknown[]) => given.slice(0, 3) },
  },
);

const reply = (result: object): string =>
  `mock.reply(result=json.loads(${JSON.stringify(JSON.stringify(result))}))`;
const replyText = (text: string): string => reply({ content: [{ type: "text", text }] });

describe("names", () => {
  test.each([
    ["crm.note_add().tool", "note-add"],
    ['crm["note-add"]().tool', "note-add"],
    ['crm["tag.add"]().tool', "tag.add"],
    ["crm.tag.add().tool", "tag.add"],
    ["crm._2fa().tool", "2fa"],
    ["crm.import_().tool", "import"],
    ['getattr(crm, "note-add")().tool', "note-add"],
    ["my_crm.now()", "my crm"],
    ['codemode.servers["my crm"].now()', "my crm"],
    ["[json_mcp.now(), json.dumps(1), time_mcp.now()]", ["json", "1", "time"]],
    ["天气.now()", "天气"],
    ["[twice(2), await twice(3)]", [4, 6]],
    ["db.users.find(1, q=2)", [["users", "find"], [1], { q: 2 }]],
    ['[team.name, os.environ["REGION"]]', ["core", "eu"]],
  ])("%s", async (script, value) => {
    expect(await valueOf(script)).toEqual(value);
  });

  test("an alias that fits two tools calls neither", async () => {
    expect((await run('getattr(crm, "tag_add")()')).reply).toContain("ambiguous");
    expect(received).toEqual([]);
  });

  test("dir, help, describe and search show the tools", async () => {
    expect(await valueOf("dir(crm)")).toEqual(expect.arrayContaining(["find", "note_add", "import_"]));
    for (const script of [
      "help(crm.find)",
      "help(crm)",
      'print(await codemode.describe("crm.find"))',
      "crm.find",
    ]) {
      expect((await run(script)).reply).toContain("find(q: str");
    }
    const hits = await run(
      'hits = await codemode.search("find records", server=crm, limit=1)\nprint(hits)\nhits[0].name',
    );
    expect(hits.stdout).toMatch(/^crm\.find\(q: str.*  # find in the customer records\.\n/);
    expect(hits.output).toBe("crm.find");
    expect((await run("help(len)\nhelp()")).stdout).toMatch(/number of items[^]*search\(query/);
  });
});

describe("arguments", () => {
  test.each([
    'crm.send(from_="a", page_size=1, self="s")',
    'crm.send(**{"from": "a", "page-size": 1, "self": "s"})',
    'crm.send({"from": "a", "page-size": 1, "self": "s"})',
    'await crm.send("a", 1, self="s")',
  ])("%s sends the original keys", async (script) => {
    expect(await valueOf(script)).toEqual({ tool: "send", from: "a", "page-size": 1, self: "s" });
  });

  test("no keyword is reserved", async () => {
    const sent = await valueOf('await crm.send(name="n", timeout=1, args=[None])');
    expect(sent).toEqual({ tool: "send", name: "n", timeout: 1, args: [null] });
  });

  test("types with an obvious JSON form are sent in it", async () => {
    const script = `
import datetime, enum
@dataclass
class Point:
    x: tuple
Colour = enum.Enum("Colour", {"RED": "red"})
mock.echo(v=[{3, 1}, datetime.date(2026, 1, 2), Point((1.5,)), Colour.RED, Path("/a"), Decimal(2), range(2), {1: 2}]).v`;
    expect(await valueOf(script)).toEqual([
      [1, 3],
      "2026-01-02",
      { x: [1.5] },
      "red",
      "/a",
      2,
      [0, 1],
      { 1: 2 },
    ]);
  });

  test.each([
    ['crm.send(args={"a": [0, float("nan")]})', "args.a[1] is NaN"],
    ["await crm.send(math.inf)", "argument 1 is inf"],
    ['crm.send(args=b"x")', "args is bytes"],
    ['crm.send(args={1: "a", "1": "b"})', "args has two keys that both become '1'"],
    ["crm.send(args=[print])", "args[0] is a builtin_function_or_method"],
    ["a = []\na.append(a)\ncrm.send(args=a)", '"maxNesting"'],
  ])("%s is refused, and the field named", async (script, says) => {
    expect((await run(script)).error?.message).toContain(says);
    expect(received).toEqual([]);
  });

  test("a call that is awaited later sends its arguments as they were", async () => {
    expect(await valueOf("v = [1]\ncall = mock.echo(v=v)\nv.append(2)\nawait call")).toEqual({ v: [1] });
  });
});

describe("results", () => {
  test.each([
    [`r = ${replyText('{"rows":[{"a":1}]}')}\n[isinstance(r, dict), r.rows[0].a]`, [true, 1]],
    [`r = ${replyText("007")}\n[type(r) is str, r]`, [true, "007"]],
    [replyText("[draft] notes"), "[draft] notes"],
    [`${reply({ content: [] })} is None`, true],
    ["mock.echo(v=None).v is None", true],
    ["mock.delete(id=mock.big_integer().id).deleted == 2**53 + 1", true],
    [
      "import copy, pickle\nr = crm.page()\npickle.loads(pickle.dumps(copy.deepcopy(r))).copy().meta",
      { next_cursor: "c2" },
    ],
    ["r = crm.get(id=2)\nr.seen = True\nr", { ...ROWS[1], seen: true }],
    [
      "crm.get(id=2)\ncall = codemode.calls[-1]\n[call.tool, call.arguments.id, call.state, call.result.id]",
      ["get", 2, "done", 2],
    ],
  ])("%s", async (script, value) => {
    expect(await valueOf(script)).toEqual(value);
  });

  test("one nested too deep fails alone", async () => {
    const script = `
try:
    mock.say(text="[" * 5000 + "]" * 5000)
except codemode.LimitError as error:
    [error.setting, mock.say(text="[" * 200 + "]" * 200) != []]`;
    expect(await valueOf(script)).toEqual(["maxNesting", true]);
  });

  test("every block of a mixed reply is reachable", async () => {
    const { output, notes, images } = await run(
      "r = mock.mixed()\n[str(r), [b.type for b in r.content], r.content[1].resource.text, r.images[0].bytes[1:4].decode()]",
    );
    expect(output).toEqual(["a caption", ["text", "resource", "image"], "a note", "PNG"]);
    expect({ notes, images }).toEqual({ notes: [], images: [] });
  });

  test("blocks that the script never saw are pointed out", async () => {
    expect((await run("print(mock.mixed())")).notes.join()).toContain("(1 resource, 1 image)");
    expect(await valueOf("len(codemode.calls[-1].content)", { keep: true })).toBe(3);
    expect((await run("mock.mixed()")).notes.join()).toContain("(1 resource)");
  });

  test.each([
    "mock.image()",
    "await mock.mixed()",
    '{"shot": mock.image()}',
    "codemode.show(mock.image().bytes)",
  ])("%s passes the image on", async (script) => {
    const { images, reply: text } = await run(script);
    expect(images.map(({ mimeType }) => mimeType)).toEqual(["image/png"]);
    expect(text).not.toContain("iVBOR");
  });
});

describe("errors", () => {
  const caught = (call: string, facts: string): string =>
    `try:\n    ${call}\nexcept Exception as e:\n    [type(e).__name__, ${facts}]`;

  test.each([
    [caught("await crm.get(id=9)", "e.server, e.tool, e.text"), ["ToolError", "crm", "get", "no row 9"]],
    [caught('crm.get(id="x")', "isinstance(e, codemode.Error)"), ["ValidationError", true]],
    [caught("crm.nothing()", "isinstance(e, codemode.ValidationError)"), ["UnknownNameError", true]],
    [caught("mock.throw()", "e.tool"), ["PolicyError", "throw"]],
    [caught("mock.append(row=1, die=True)", "e.may_have_run"), ["UpstreamError", true]],
    [caught("refuse()", "str(e)"), ["ValueError", "too far"]],
  ])("%s", async (script, facts) => {
    expect(await valueOf(script)).toEqual(facts);
  });

  test("gather can return them, and the other calls go on", async () => {
    const script = `
calls = crm.get(id=9), crm.get(id=math.nan), crm.get(id=1)
[type(r).__name__ for r in await asyncio.gather(*calls, return_exceptions=True)]`;
    expect(await valueOf(script)).toEqual(["ToolError", "ValidationError", "AttrDict"]);
  });

  test("one that is not caught fails the run with its code", async () => {
    expect((await run("crm.get(id=9)")).error).toMatchObject({ code: "tool", type: "ToolError" });
  });
});

describe("optional await", () => {
  test("calls run in program order", async () => {
    const { stdout } = await run(
      "crm.save(id=1)\nawait crm.save(id=2)\nprint(crm.save(id=3).id)\n[crm.save(id=i) for i in (4, 5)]\nr = crm.save(id=6)",
    );
    expect(stdout).toBe("3\n");
    expect(received).toEqual([1, 2, 3, 4, 5, 6].map((id) => `save ${id}`));
  });

  // A call that had resolved in place would have been sent before the first `save`.
  test.each([
    "c = crm.save(id=2)\nFIRST\nawait c",
    "cs = [crm.save(id=i) for i in [2]]\nFIRST\nawait asyncio.gather(*cs)",
    "cs = []\ncs.append(crm.save(id=2))\nFIRST\nfor c in cs:\n    await c",
    "cs = []\ncs += [crm.save(id=2)]\nFIRST\nawait asyncio.gather(*cs[:5])",
    'cs = {}\ncs["a"] = crm.save(id=2)\nFIRST\nawait asyncio.gather(*cs.values())',
    "cs = {i: crm.save(id=i) for i in [2]}\nFIRST\n{k: await c for k, c in cs.items()}",
    'cs = [("a", crm.save(id=2))]\nFIRST\n[await c for _, (k, c) in enumerate(cs)]',
    "cs = list(map(crm.save, [2]))\nFIRST\nawait asyncio.gather(*cs)",
    "cs = [crm.save(id=2)]\nFIRST\nfor c in asyncio.as_completed(cs):\n    await c",
    "tool = crm.save\nc = tool(id=2) if tool else None\nFIRST\nawait asyncio.wait_for(c, 60)",
    "def save(i):\n    return crm.save(id=i)\nc = save(2)\nFIRST\nawait c",
    "async def after(c):\n    FIRST\n    return await c\nawait after(crm.save(id=2))",
    "from asyncio import gather\nc = crm.save(id=2)\nFIRST\nawait gather(c)",
    "async with asyncio.TaskGroup() as tg:\n    tg.create_task(crm.save(id=2))\n    FIRST",
  ])("a call stays awaitable in %j", async (script) => {
    await valueOf(script.replace("FIRST", "crm.save(id=1)"));
    expect(received).toEqual(["save 1", "save 2"]);
  });

  test.each([
    "r = crm.get(id=1)\nseen = json.dumps(r)\nr = crm.get(id=2)\nawait r",
    "def f():\n    r = crm.get(id=1)\n    return json.dumps(r)\nr = crm.get(id=2)\nawait r\nseen = f()",
    "r = crm.get(id=1)\npairs = [(r, crm.get(id=2))]\nseen = json.dumps(r)\n[await c for _, c in pairs]",
    "r = crm.get(id=1)\nseen = json.dumps(r)\nawait crm.create_task(title=seen)\nawait crm.send(args=r)",
    "def run(r):\n    return json.dumps(r)\nseen = run(crm.get(id=1))",
    "def get(i):\n    return crm.get(id=i)\nawait get(2)\nseen = json.dumps(get(1))",
  ])("a call resolves in place in %j", async (script) => {
    expect(JSON.parse(await valueOf(`${script}\nseen`))).toEqual(ROWS[0]);
  });

  test("gathered reads run side by side, and keep their order", async () => {
    const script = "rs = await asyncio.gather(*(mock.slow_read(i=i, ms=200 - i) for i in range(20)))\n";
    expect(
      await valueOf(`${script}[[r.i for r in rs] == list(range(20)), mock.stats().maxInFlight > 1]`),
    ).toEqual([true, true]);
  });

  test("results that resolved in an earlier run can still be gathered", async () => {
    await valueOf("calls = [crm.get(id=i) for i in (1, 2)]");
    expect(await valueOf("await asyncio.gather(*calls)", { keep: true })).toEqual(ROWS);
  });

  test("a coroutine from an imported module awaits as usual", async () => {
    const script = `
Path("/tmp/helper.py").write_text("async def one(crm):\\n    return await crm.get(id=1)")
sys.path.append("/tmp")
import helper
await helper.one(crm)`;
    expect(await valueOf(script)).toEqual(ROWS[0]);
  });

  test.each([
    [
      "cs = [crm.save(id=i) for i in (1, 2)]\nif False:\n    await asyncio.gather(*cs)",
      "crm.save on line 1 (2 times)",
    ],
    ['async def job():\n    await crm.save(id=1)\njobs = {"a": job}\njobs["a"]()\n1', "job()"],
  ])("a call that is dropped fails the run, and is not sent: %j", async (script, says) => {
    expect((await run(script)).error?.message).toContain(`never ran: ${says}`);
    expect(received).toEqual([]);
  });

  test("a call left in a task finishes, and its error counts", async () => {
    expect(await valueOf("asyncio.create_task(crm.save(id=1))\n7")).toBe(7);
    expect(received).toEqual(["save 1"]);
    expect((await run("asyncio.create_task(crm.get(id=9))\n7")).error?.type).toBe("ToolError");
  });

  test("a background task is cancelled, and the reply says so", async () => {
    const { error, notes } = await run(
      "async def poll():\n    await asyncio.sleep(600)\n    crm.save(id=1)\ntask = asyncio.create_task(poll())\n1",
    );
    expect(error).toBeUndefined();
    expect(notes.join()).toContain("cancelled when the script ended (poll)");
  });
});
