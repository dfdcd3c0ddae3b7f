import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { startSandbox } from "../support/sandbox.ts";

const { run, sandbox } = await startSandbox();
await run("from codemode import _pipe");

const CALL = '{"server": "s", "tool": "t", "exact": True, "args": [], "kwargs": {}}';

test.each([
  ["pages.effect", CALL],
  ["catalog.describe", '{"server": "s"}'],
  ["run.calls", "{}"],
])("a script that waits for %s is idle only once it waits for the call after it", async (method, params) => {
  const events: string[] = [];
  let idle: Promise<unknown> | undefined;
  const service = {
    async [method]() {
      idle = sandbox.untilIdle().then(() => events.push("idle"));
      // This gives a wrong answer the time to arrive.
      await sleep(100);
    },
    async "tool.call"() {
      events.push("call");
      await idle;
    },
  };
  const code = `_pipe.request("${method}", ${params})\n_pipe.request("tool.call", ${CALL})\nNone`;
  const { error } = await run(code, { service });
  expect(error).toBeUndefined();
  expect(events).toEqual(["call", "idle"]);
});

/** Holds the script's first call until the script is idle. */
async function eventsOf(rest: string) {
  const events: string[] = [];
  let idle: Promise<unknown> | undefined;
  const service = {
    async "tool.call"() {
      events.push("call");
      await (idle ??= sandbox.untilIdle().then(() => events.push("idle")));
    },
  };
  const start = `import asyncio, time\nfirst = _pipe.request_later("tool.call", ${CALL})\n`;
  const { error } = await run(`${start}${rest}\nNone`, { service });
  expect(error).toBeUndefined();
  return events;
}

test("a script whose task computes on its way to a call is not idle", async () => {
  const compute = "end = time.monotonic() + 0.02\n  while time.monotonic() < end: pass";
  const rest = `for _ in range(6):\n  ${compute}\n  await asyncio.sleep(0)\n_pipe.request("tool.call", ${CALL})`;
  expect(await eventsOf(rest)).toEqual(["call", "call", "idle"]);
});

test("a script that spins until its call is answered counts as idle", async () => {
  expect(await eventsOf("while not first.done():\n  await asyncio.sleep(0)")).toEqual(["call", "idle"]);
});
