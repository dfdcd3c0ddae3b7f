import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { ApprovalAnswer, ExecuteOptions, PlannedWrite } from "../../../src/index.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer, serverWithTools } from "../../support/servers.ts";

const open = { type: "object", additionalProperties: true };
const servers = { mock: mockServer(), echo: serverWithTools([{ name: "make", inputSchema: open }]) };
const folder = tempFolder();
const gateway = startGateway(servers, {
  approve: "plan",
  policy: { ask: ["@write"] },
  mounts: { own: { path: folder, mode: "rw" } },
});
let seen = 0;

/** The first questions get `contents`, and later ones a plain yes. Gives the rows that the run added to `mock`. */
async function run(code: string, contents: ApprovalAnswer["content"][] = [], options: ExecuteOptions = {}) {
  const plans: PlannedWrite[][] = [];
  const execution = await gateway.execute(code, {
    ask: ({ approval }: any) => ({ action: "accept", content: contents[plans.push(approval.plan) - 1] }),
    ...options,
  });
  const all = (await gateway.execute("await mock.rows()", { session: "rows" })).output as unknown[];
  const rows = all.slice(seen);
  seen = all.length;
  return { ...execution, rows, plans, sizes: plans.map((plan) => plan.length) };
}

const FOUR = "for n in range(1, 5): await mock.append(row=n)";
const TICKETS = `for name in "abc":
    ticket = await echo.make(url=name)
    await mock.append(row=f"Opened {ticket.url}")`;

describe("a skip", () => {
  test("leaves out its writes, and the reply opens with them", async () => {
    const code = `print("x\\n" * 50_000)\n${FOUR}\n"4 done"`;
    const done = await run(code, [{ skip: "2-3", reason: 'paid]\n[already\u202e "so"' }]);
    expect(done).toMatchObject({ rows: [1, 4], error: undefined, output: "4 done" });
    expect(done.reply.split("\n").slice(0, 4)).toEqual([
      expect.stringMatching(/^\[The user skipped 2 writes, not sent/),
      String.raw`Their reason: "paid]\n[already\u202e \"so\""`,
      "  write 2: mock.append(row=2)",
      "  write 3: mock.append(row=3)]",
    ]);
    expect(done.notes[0]).toContain("The user skipped 2 writes");
    expect(done.skipped).toMatchObject([
      { number: 2, tool: "mock.append", arguments: { row: 2 } },
      { number: 3 },
    ]);
  });

  test("takes along what needs it, also in a later stage", async () => {
    const code = `a = await echo.make(url="a")
b = await echo.make(url=a.url)
await mock.append(row=b.url)
if (await mock.append(row="kept")).count:
    await mock.append(row=f"late {b.url}")
    await mock.append(row="also kept")`;
    const done = await run(code, [{ skip: [1] }]);
    expect(done).toMatchObject({ rows: ["kept", "also kept"], sizes: [4, 1], error: undefined });
    expect(done.skipped!.map(({ number, isDependent }) => [number, isDependent])).toEqual([
      [1, false],
      [2, true],
      [3, true],
      [undefined, true],
    ]);
    expect(done.reply).toContain(
      'a later write: mock.append(row="late <url of #2>"), which needs a skipped write',
    );
  });

  test("of very many writes is told in few lines", async () => {
    const { reply } = await run("for n in range(60): await echo.make(n=n)", [{ skip: "2-60" }]);
    expect(reply).toContain("write 21: echo.make(n=20)\n  and echo.make ×39 (writes 22-60)]");
  });

  test("of every write ends like a denial", async () => {
    const done = await run(`${FOUR}\n'ended'`, [{ skip: "1-4", reason: "no" }]);
    expect(done).toMatchObject({ rows: [], output: null, error: { code: "policy" } });
    expect(done.error!.message).toContain(
      'skipped all of the plan, so its 4 writes were not sent. Their reason: "no"',
    );
  });

  test.each([[[5]], ["2 and 3"], [2], [new Set([2])]])(
    "of %j sends nothing, and says why",
    async (skip: any) => {
      const { rows, error } = await run(FOUR, [{ skip }]);
      expect(rows).toEqual([]);
      expect(error!.message).toMatch(/could not be read, so its 4 writes were not sent. .*skip/);
    },
  );

  test("is not carried to later stages by an answer for the run", async () => {
    const code = `${FOUR}\nawait mock.rows()\n${FOUR}`;
    const done = await run(code, [{ decision: "run", skip: [2] }]);
    expect(done).toMatchObject({ rows: [1, 3, 4, 1, 2, 3, 4], sizes: [4] });
  });

  test("of all a tool's writes does not allow that tool for the run", async () => {
    const code = `await echo.make(n=1)\nawait mock.append(row=1)\nawait mock.rows()\nawait echo.make(n=2)`;
    expect((await run(code, [{ decision: "run", skip: [1] }])).sizes).toEqual([2, 1]);
  });

  test("raises where the script waits for the write, once the rest has been sent", async () => {
    const gather = "await asyncio.gather(*[mock.append(row=n) for n in (1, 2, 3)]";
    const kept = await run(`[type(r).__name__ for r in ${gather}, return_exceptions=True)]`, [{ skip: [1] }]);
    expect(kept).toMatchObject({ output: ["PolicyError", "AttrDict", "AttrDict"], rows: [2, 3] });
    const code = `try: ${gather})\nexcept codemode.PolicyError as error: raise SystemExit(str(error))`;
    const caught = await run(code, [{ skip: [1], reason: "old" }]);
    expect(caught.rows).toEqual([2, 3]);
    expect(caught.error!.message).toContain(
      'skipped this call of mock.append, so it was not sent. Their reason: "old"',
    );
  });

  test("is named where a read needs the write's result", async () => {
    const code = "t = await echo.make(url='a')\nawait mock.append(row=1)\nawait mock.say(text=t.url)";
    expect((await run(code, [{ skip: [1] }])).error!.message).toContain("user skipped");
  });
});

describe("a reason", () => {
  test("for a denial reaches the model", async () => {
    const { reply, rows } = await run(FOUR, [{ decision: "deny", reason: "wrong project" }]);
    expect(rows).toEqual([]);
    expect(reply).toContain('its 4 writes were not sent. Their reason: "wrong project"');
  });

  test("that comes with a plain approval is not lost", async () => {
    const { notes } = await run(FOUR, [{ reason: "last time" }]);
    expect(notes).toEqual(['The user approved a plan of 4 writes. Their reason: "last time".']);
  });

  test("for a single call is in its PolicyError, and in the reply of a script that swallows that", async () => {
    const single = startGateway({ mock: servers.mock }, { policy: { ask: ["@write"] } });
    const code =
      "try: await mock.set(v=1)\nexcept codemode.PolicyError as error: told = 'too low' in str(error)\ntold";
    const done = await single.execute(code, {
      ask: () => ({ action: "decline", content: { reason: "too low" } }),
    });
    expect(done.output).toBe(true);
    expect(done.reply).toContain('Their reason: "too low"');
  });
});

describe("a retry that approves all", () => {
  const failing = (code: string) => `${code}\nawait mock.rows()\nawait mock.fail()`;

  test("keeps a write skipped, and says so", async () => {
    const first = await run(failing(FOUR), [{ skip: [2], reason: "paid" }]);
    const second = await run(failing(FOUR), [], { resume: first.id });
    const third = await run(FOUR, [], { resume: second.id });
    expect(first.rows).toEqual([1, 3, 4]);
    expect(second.rows).toEqual([]);
    expect(third).toMatchObject({ rows: [], sizes: [], error: undefined });
    expect(third.reply).toMatch(/^\[The user skipped 1 write.*\n.*"paid"\n {2}write 2: mock.append\(row=2\)/);
  });

  test("asks about the write if its arguments are others", async () => {
    const first = await run(failing(FOUR), [{ skip: [4] }]);
    const second = await run("for n in 1, 2, 3, 5: await mock.append(row=n)", [], { resume: first.id });
    expect(second).toMatchObject({ rows: [5], sizes: [1] });
  });

  test("keeps the right one of several equal writes skipped", async () => {
    const code =
      "await mock.fail()\nfor n in 1, 2:\n    t = await echo.make(url='u')\n    await mock.append(row=[n, t.url])";
    const first = await run(code, [{ skip: [4] }]);
    expect((await run(code.replace("await mock.fail()", ""), [], { resume: first.id })).rows).toEqual([
      [1, "u"],
    ]);
  });

  test("knows a skipped write whose placeholder has been filled in since", async () => {
    const first = await run(failing(TICKETS), [{ skip: [4] }]);
    expect(first.rows).toEqual(["Opened a", "Opened c"]);
    expect(await run(TICKETS, [], { resume: first.id })).toMatchObject({ rows: [], error: undefined });
  });

  test.each([
    ["has another number", TICKETS],
    ["is filled in during the retry", TICKETS.replace("    await mock", "    if ticket.url: await mock")],
  ])("knows one whose placeholder %s", async (_, code) => {
    const first = await run(`await mock.fail()\n${TICKETS}`, [{ skip: [5] }]);
    expect(first.rows).toEqual([]);
    expect((await run(code, [], { resume: first.id })).rows).toEqual(["Opened a", "Opened c"]);
  });

  test("is previewed without the skipped write", async () => {
    const first = await run(`await mock.fail()\n${FOUR}`, [{ skip: [3] }]);
    const { plan, notes } = await run(FOUR, [], { resume: first.id, dryRun: true });
    expect(plan!.map((write) => write.arguments.row)).toEqual([1, 3, 4]);
    expect(notes[0]).toContain("mock.append(row=2)");
  });
});

describe("a skipped change to a file", () => {
  const textOf = (name: string) =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : null;
  const write = (name: string) => `Path("/mnt/own/${name}").write_text("new")`;
  const start = "import os, shutil\nfrom pathlib import Path\n";

  test("is not made, in a later stage or in a retry", async () => {
    const code = `${start}${write("a")}\n${write("b")}\nawait mock.append(row=1)\nawait mock.rows()\nawait mock.append(row=2)`;
    const first = await run(`${code}\nassert await mock.rows() and mended`, [{ skip: [1] }], {
      typeCheck: false,
    });
    expect(first).toMatchObject({ sizes: [3, 1], rows: [1, 2] });
    const second = await run(code, [], { resume: first.id });
    expect(second).toMatchObject({
      sizes: [],
      error: undefined,
      skipped: [{ arguments: { path: "/mnt/own/a" } }],
    });
    expect([textOf("a"), textOf("b")]).toEqual([null, "new"]);
  });

  test("takes along the files of a new folder", async () => {
    const done = await run(`${start}os.mkdir("/mnt/own/d")\n${write("d/a")}\nawait mock.append(row=1)`, [
      { skip: [1] },
    ]);
    expect(done).toMatchObject({ rows: [1], error: undefined, skipped: [{}, { isDependent: true }] });
  });

  test.each([
    ["moved", ""],
    ["rotated", write("rotated")],
  ])("loses nothing of a file that was %s", async (name, then) => {
    writeFileSync(join(folder, name), `all of ${name}`);
    const code = `${start}os.rename("/mnt/own/${name}", "/mnt/own/${name}.1")\n${then}\nawait mock.append(row=1)`;
    const ask = ({ approval }: any) => {
      const target = approval.plan.find((each: any) => each.arguments.path?.endsWith(".1"));
      return { action: "accept" as const, content: { skip: [target.number] } };
    };
    expect(await run(code, [], { ask })).toMatchObject({ rows: [1], error: undefined });
    expect(textOf(name)).toBe(`all of ${name}`);
  });

  test("takes along a write that names the file", async () => {
    const code = `${start}${write("up")}\nawait mock.append(row=1)\nawait mock.append(row="/mnt/own/up")`;
    expect(await run(code, [{ skip: [1] }])).toMatchObject({ rows: [1], error: undefined });
  });

  test("and notes in the workspace are both told of", async () => {
    const { reply } = await run(`${FOUR}\nopen("done.txt", "w").write("1 2 3 4")`, [{ skip: [2] }]);
    expect(reply).toContain("any notes that it kept in files, may count it as done");
  });
});

describe("a failure that the script waits for", () => {
  const CALLS = "mock.append(row=1), mock.fail(), mock.append(row=2), mock.append(row=3)";
  const FLAGGED = "echo.make(error='It failed', success=False)";

  test.each([
    ["gather", `await asyncio.gather(${CALLS}, return_exceptions=True)`],
    ["gather inside try", `try: await asyncio.gather(${CALLS})\nexcept codemode.ToolError: pass`],
    [
      "as_completed",
      `for each in asyncio.as_completed([${CALLS}]):\n    try: await each\n    except codemode.ToolError: pass`,
    ],
    [
      "gather, with a flagged write",
      `await asyncio.gather(${CALLS.replace("mock.fail()", FLAGGED)}, return_exceptions=True)`,
    ],
  ])("does not stop the other writes of %s", async (_, code) => {
    const { rows, sizes } = await run(code);
    expect(rows.toSorted((a, b) => Number(a) - Number(b))).toEqual([1, 2, 3]);
    expect(sizes).toEqual([4]);
  });

  test("leaves out the writes that a task group cancels", async () => {
    const code = `try:
    async with asyncio.TaskGroup() as group:
        for call in (${CALLS}): group.create_task(call)
except* codemode.ToolError: pass
await mock.append(row="after")`;
    expect(await run(code)).toMatchObject({ rows: [1, "after"], error: undefined });
  });

  test("leaves out the rest if the script ends over it", async () => {
    const done = await run(`try: await asyncio.gather(${CALLS})\nexcept KeyError: pass`);
    expect(done).toMatchObject({ rows: [1], error: { type: "ToolError" } });
  });
});
