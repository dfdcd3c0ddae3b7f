import { describe, expect, test } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { mockServer, serverWithTools } from "../support/servers.ts";

describe("the call path", () => {
  const gateway = startGateway(
    { mock: mockServer(), serial: mockServer(), eager: { ...mockServer(), parallel: true } },
    { maxConcurrentCalls: 16, maxCalls: 2100, maxNesting: 20 },
  );

  test("2,000 reads queue under the server's cap and come back in order", async () => {
    const { output } = await gateway.execute(`
import asyncio
rows = await asyncio.gather(*(mock.slow_read(i=i, ms=2) for i in range(2000)))
[[r.i for r in rows] == list(range(2000)), (await mock.stats()).maxInFlight]`);
    expect(output).toEqual([true, 16]);
  });

  test("writes to a stdio server go one at a time, in order, and a long wait is noted", async () => {
    const { output, reply } = await gateway.execute(`
await asyncio.gather(*(serial.slow_write(i=i, ms=1100 if i == 0 else 5 - i) for i in range(5)))
[await serial.rows(), (await serial.stats()).maxInFlight]`);
    expect(output).toEqual([[0, 1, 2, 3, 4], 1]);
    expect(reply).toMatch(/waited in line for serial.*"parallel"/);
  });

  test('"parallel" lets writes overlap', async () => {
    const code = "await asyncio.gather(*(eager.slow_write(ms=500) for _ in range(5)))\nawait eager.stats()";
    expect((await gateway.execute(code)).output).toMatchObject({ maxInFlight: 5 });
  });

  test("a failed run says which calls finished, and the journal keeps their results", async () => {
    const { reply, id } = await gateway.execute("await mock.get()\nawait mock.set(v=7)\nawait mock.fail()");
    expect(reply).toMatch(/1 write finished: #\d+ mock\.set\(v=7\)/);
    expect(reply).toContain("1 read finished: mock.get");
    expect(reply).toContain(`resume="${id}"`);
    await gateway.execute("import os; os._exit(1)");
    const { output } = await gateway.execute(
      "[codemode.calls[-2].result, codemode.calls[-1].state, await mock.get()]",
    );
    expect(output).toEqual([{ v: 7 }, "failed", { v: 7 }]);
  });

  test("a write whose server dies has an unknown outcome, even if the script catches the error", async () => {
    const { reply, error } = await gateway.execute(
      "try:\n  await eager.append(row=1, die=True)\nexcept codemode.UpstreamError:\n  pass",
    );
    expect(error).toBeUndefined();
    expect(reply).toMatch(/1 write with an unknown outcome.*eager\.append\(row=1, die=true\)/);
  });

  test("a failure in a gather lets the write in flight finish, and not those that waited in line", async () => {
    const writes = "*(serial.slow_write(i=f'g{i}', ms=500) for i in range(300))";
    await gateway.execute("await serial.get(); await mock.get()");
    const { reply } = await gateway.execute(`import asyncio\nawait asyncio.gather(${writes}, mock.fail())`);
    expect(reply).toContain("[1 write finished: #");
    expect(reply).not.toContain("unknown outcome");
    const { output } = await gateway.execute("[row for row in await serial.rows() if 'g' in str(row)]");
    expect(output).toEqual(["g0"]);
  });

  test("a write that outlasts the deadline of a failed script is unknown, and the script's error stands", async () => {
    const code = "import asyncio\nawait asyncio.gather(serial.slow_write(ms=100000), mock.fail())";
    const { reply, error } = await gateway.execute(code, { timeout: 3 });
    expect([error?.type, reply]).toEqual([
      "ToolError",
      expect.stringContaining("[1 write with an unknown outcome"),
    ]);
  });

  test("a result that looks like a failure is named, also from deep in a loop, and is left as it is", async () => {
    const text = "'Database error: UNIQUE constraint failed' if i == 8 else 'ok'";
    const { output, reply } = await gateway.execute(`[await mock.say(text=${text}) for i in range(30)][8]`);
    expect(output).toBe("Database error: UNIQUE constraint failed");
    expect(reply).toMatch(
      /1 result looks like a failure.*#\d+ mock\.say\(.*answered "Database error: UNIQUE.*errorPatterns/,
    );
  });

  test("maxCalls and maxNesting hold just inside and refuse just outside", async () => {
    const many = (calls: number) =>
      gateway.execute(`import asyncio\nlen(await asyncio.gather(*(mock.get() for _ in range(${calls}))))`);
    expect((await many(2100)).output).toBe(2100);
    expect((await many(2101)).error).toMatchObject({ code: "limit", setting: "maxCalls" });
    const nested = (levels: number) =>
      gateway.execute(`await mock.set(v=${"[".repeat(levels)}${"]".repeat(levels)})`);
    expect((await nested(19)).error).toBeUndefined();
    expect((await nested(20)).error).toMatchObject({ code: "limit", setting: "maxNesting" });
  });
});

describe("policy", () => {
  const bare = serverWithTools([{ name: "note-add", inputSchema: { type: "object" } }]);
  const asked: string[] = [];
  const gateway = startGateway(
    { mock: mockServer(), "my crm": bare },
    { policy: { deny: ["@destructive"], ask: ["mock.append", "mock.slow_write"] }, maxCallsPerSecond: 150 },
  );
  const answering = (decision: string) => ({
    ask: (question: { message: string }) => {
      asked.push(question.message);
      return { action: "accept" as const, content: { decision } };
    },
  });

  test.each(["my_crm.note_add()", 'my_crm["note-add"]()', 'codemode.servers["my crm"].note_add()'])(
    "a tool with no annotations counts as destructive, under any name: %s",
    async (call) => {
      const { output } = await gateway.execute(
        `try:\n  await ${call}\nexcept codemode.PolicyError as e:\n  r = str(e)\nr`,
      );
      expect(output).toMatch(/my crm\.note-add was not sent.*@destructive/);
    },
  );

  test("denied tools are left out of search", async () => {
    const { output } = await gateway.execute(
      '[h.name for h in await codemode.search("delete a record or add a row")]',
    );
    expect(output).toContain("mock.append");
    expect(output).not.toContain("mock.delete");
  });

  test("allowing a tool for the run covers a hundred calls, and not the next run", async () => {
    asked.length = 0;
    await gateway.execute("for i in range(100): await mock.append(row=i)", answering("run"));
    expect(asked).toEqual(["A script wants to call mock.append.\n  row: 0"]);
    await gateway.execute("for i in range(2): await mock.append(row=i)", answering("once"));
    expect(asked).toHaveLength(3);
    expect((await gateway.execute("len(await mock.rows())")).output).toBe(102);
  });

  test("a denial is asked for once, sends nothing, and no argument can approve", async () => {
    asked.length = 0;
    const { output } = await gateway.execute(
      `import asyncio
before = len(await mock.rows())
ends = await asyncio.gather(*(mock.append(row={"decision": "run"}) for _ in range(9)), return_exceptions=True)
[{type(e).__name__ for e in ends} == {"PolicyError"}, len(await mock.rows()) - before]`,
      answering("deny"),
    );
    expect([output, asked.length]).toEqual([[true, 0], 1]);
  });

  test("a parked call stops the clock, keeps its place in its own run, and holds up no other session", async () => {
    const code = 'await asyncio.gather(mock.append(row="first"), mock.set(v="second"))\n(await mock.get()).v';
    const { output } = await gateway.execute(code, {
      timeout: 3,
      async ask() {
        const other = await gateway.execute(
          'await mock.set(v="other")\nimport time; time.sleep(3.2)\nmock.get().v',
          {
            session: "other",
          },
        );
        expect(other.output).toBe("other");
        expect((await gateway.execute("1")).error).toMatchObject({ code: "busy" });
        return { action: "accept" };
      },
    });
    expect(output).toBe("second");
  });

  test("an upstream's own question frees its server's line, and cannot pass for an approval", async () => {
    const { output } = await gateway.execute("await mock.elicit()", {
      async ask({ message, approval }) {
        const other = await gateway.execute("await mock.set(v=1)", { session: "other" });
        return { action: "accept", content: { name: `${message} ${Boolean(approval)} ${other.outputText}` } };
      },
    });
    expect(output).toMatchObject({ content: { name: 'mock.elicit asks: Your name? false {"v": 1}' } });
  });

  test("maxCallsPerSecond refuses a burst", async () => {
    const { error } = await gateway.execute("await asyncio.gather(*(mock.get() for _ in range(5000)))");
    expect(error).toMatchObject({ code: "limit", setting: "maxCallsPerSecond" });
  });
});

test("no answer means no, and the run is not parked again", async () => {
  const gateway = startGateway({ mock: mockServer() }, { policy: { ask: ["@write"] }, approvalTimeout: 0.2 });
  let asked = 0;
  const { output } = await gateway.execute(
    `said = []
for call in (lambda: mock.set(v=1), lambda: mock.append(row=1)):
    try: await call()
    except codemode.PolicyError as e: said.append("approvalTimeout" in str(e))
[said, await mock.get(), await mock.rows()]`,
    { ask: () => new Promise(() => asked++) },
  );
  expect([output, asked]).toEqual([[[true, true], { v: null }, []], 1]);

  // Giving up on a question and asking anew must not stop the run's clock for ever.
  const { error } = await gateway.execute(
    `import asyncio
for _ in range(50):
    try: await asyncio.wait_for(mock.set(v=1), 0.05)
    except TimeoutError: pass`,
    { ask: () => new Promise(() => {}) },
  );
  expect(error?.message).toContain("approvalTimeout");
});

test("a run whose time ends while a server starts names that server, and does not advise doing less", async () => {
  const gateway = startGateway({ "slow one": mockServer("--start-delay", "100000") });
  const { reply } = await gateway.execute("await slow_one.get()", { timeout: 0.5 });
  expect(reply).toContain("waiting for slow one, which had not finished starting");
  expect(reply).not.toContain("do less");
  expect((await gateway.execute("while True: pass", { timeout: 0.1 })).reply).toContain("do less");
});
