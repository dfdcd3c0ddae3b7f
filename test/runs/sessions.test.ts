import { describe, expect, test, vi } from "vitest";
import { eventually } from "../doors/http/team.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/servers.ts";

describe("one session", () => {
  const gateway = startGateway(
    { mock: mockServer() },
    { maxPrintedChars: 100_000, maxOutputChars: 2000, maxSourceChars: 500, maxQueuedRuns: 3, maxTimeout: 60 },
  );

  test("runs queue in order, and their output does not mix", async () => {
    await gateway.execute("import asyncio; log = []");
    const step = (name: string) =>
      gateway.execute(`print("${name}"); await asyncio.sleep(0.02); log.append("${name}"); log`);
    const ends = await Promise.all(["a", "b", "c", "d"].map(step));
    expect(ends.map(({ stdout }) => stdout)).toEqual(["a\n", "b\n", "c\n", ""]);
    expect(ends[2]!.output).toEqual(["a", "b", "c"]);
    expect(ends[3]!.error).toMatchObject({ code: "limit", setting: "maxQueuedRuns" });
  });

  test("a timeout gives the output so far and the calls in flight, and nothing is sent afterwards", async () => {
    await gateway.execute("kept = 1; await mock.get()");
    const code = "for i in range(999):\n  print(i)\n  await mock.slow_write(i=i, ms=0 if i < 2 else 100000)";
    const timers = vi.spyOn(globalThis, "setTimeout");
    const running = gateway.execute(code, { timeout: 59 });
    // The deadline is made to come once the third write is in flight, however long the first two take.
    const look = "[len(await mock.rows()), (await mock.stats()).inFlight]";
    await eventually(async () =>
      expect((await gateway.execute(look, { session: "other" })).output).toEqual([2, 1]),
    );
    const [expire] = timers.mock.calls.find(([, delayMs]) => delayMs === 59_000)!;
    timers.mockRestore();
    expire();
    const { reply, error, id } = await running;
    expect(error).toMatchObject({ code: "timeout", setting: "timeout" });
    expect(reply).toMatch(/^0\n1\n2\n[^]*line 3[^]*Timed out after 59 s/);
    expect(reply).toMatch(/2 writes finished[^]*1 write with an unknown outcome.*i=2/);
    expect(reply).toContain("variables are kept");
    expect(reply).toContain(`resume="${id}"`);
    const after = await gateway.execute("[kept, await mock.rows(), (await mock.stats()).cancelled]");
    expect(after.output).toEqual([1, [0, 1], 1]);
  });

  test("a script that catches the interrupt sends nothing more", async () => {
    const code = "try:\n  await asyncio.Event().wait()\nexcept BaseException:\n  mock.append(row='late')";
    expect((await gateway.execute(code, { timeout: 0.2 })).error?.code).toBe("timeout");
    expect((await gateway.execute("await mock.rows()")).output).not.toContain("late");
  });

  test("a task left behind makes no call after its run", async () => {
    await gateway.execute(
      "import asyncio\nasync def later():\n  await asyncio.sleep(0.05)\n  await mock.append(row='left')\nasyncio.create_task(later()); None",
    );
    expect((await gateway.execute("await asyncio.sleep(0.2); await mock.rows()")).output).not.toContain(
      "left",
    );
  });

  test("a cancellation keeps the variables", async () => {
    const cancel = new AbortController();
    const { error } = await gateway.execute("kept = 2; print('go', flush=True)\nwhile True: pass", {
      signal: cancel.signal,
      log: () => cancel.abort(),
    });
    expect(error?.code).toBe("cancelled");
    expect((await gateway.execute("kept")).output).toBe(2);
  });

  test("long output is cut to its head and tail, and the rest can be read", async () => {
    const { reply } = await gateway.execute("for i in range(5000): print(i)");
    expect(reply.length).toBeLessThanOrEqual(2000);
    expect(reply).toMatch(/^0\n1\n[^]*characters cut.*codemode\.output[^]*4999$/);
    await gateway.execute("print(codemode.output[:5])");
    expect((await gateway.execute("codemode.output.split()[2500]")).output).toBe("2500");
  });

  test("maxPrintedChars and maxSourceChars hold just inside and refuse just outside", async () => {
    expect((await gateway.execute("print('x' * 99_999)")).error).toBeUndefined();
    const endless = await gateway.execute("while True: print('x' * 99)");
    expect(endless.error).toMatchObject({ code: "limit", setting: "maxPrintedChars" });
    expect(endless.stdout).toHaveLength(100_000);
    expect((await gateway.execute("1".padEnd(500))).output).toBe(1);
    expect((await gateway.execute("1".padEnd(501))).error).toMatchObject({
      code: "limit",
      setting: "maxSourceChars",
    });
  });

  test("a script that cannot be interrupted is killed, and the variables from before it come back", async () => {
    const { reply } = await gateway.execute("print('before'); sum(range(10**11))", { timeout: 1 });
    expect(reply).toMatch(/^before\nTimed out after 1 s[^]*sandbox has ended.*as they were before this run/);
    expect((await gateway.execute("kept")).output).toBe(2);
  });
});

test("sessions share nothing, and the one idle longest makes room and says so", async () => {
  const gateway = startGateway({}, { maxSessions: 2, maxVariablesSize: 0 });
  const run = (session: string, code: string) => gateway.execute(code, { session });
  await run("a", "import json; json.mark = x = 1");
  expect((await run("b", "import json; x = 2; hasattr(json, 'mark')")).output).toBe(false);
  await run("c", "x = 3");
  expect((await run("b", "x")).output).toBe(2);
  expect((await run("a", "x")).reply).toMatch(/NameError[^]*Session "a" is new.*"maxSessions"/);

  const ends = await Promise.all(["a", "b", "c"].map((name) => run(name, "import time; time.sleep(0.1)")));
  expect(ends.map(({ error }) => error?.setting)).toEqual([undefined, undefined, "maxSessions"]);
});

test("an idle session is ended, and its next reply says so", async () => {
  const gateway = startGateway({}, { sessionIdleTimeout: 0.1, maxVariablesSize: 0 });
  await gateway.execute("x = 1");
  const caller = (await gateway.gateway).executor.caller();
  await vi.waitFor(() => expect(caller.liveSessions).toEqual([]), { timeout: 30_000 });
  expect((await gateway.execute("2")).reply).toMatch(
    /^2\n\n\[Session "default" is new.*"sessionIdleTimeout"/,
  );
});

test('"state": "fresh" gives each run a new process, and a timeout is capped by maxTimeout', async () => {
  const gateway = startGateway({}, { state: "fresh", maxTimeout: 2 });
  const cut = await gateway.execute("import js; js.mark = 1; list(range(50_000))");
  expect(cut.reply).toContain("Variables do not outlive a run here");
  const { stdout, error } = await gateway.execute("import js; print(hasattr(js, 'mark'))\nwhile True: pass", {
    timeout: 999,
  });
  expect([stdout, error?.setting]).toEqual(["False\n", "maxTimeout"]);
});
