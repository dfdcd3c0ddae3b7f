import { expect, test } from "vitest";
import { isAlive } from "../../src/platform/lock.ts";
import { eventually } from "../doors/http/team.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";

const HOLDERS = {
  generator: "x = (n for n in [1])",
  variable: 'import os\nos.environ["MODE"] = "fast"',
  precision: "import decimal\ndecimal.getcontext().prec = 5",
  seed: "from random import seed\nseed(1)",
  module: 'open("own.py", "w").write("n = 1")\nimport own',
};

test("idle sandboxes end and their variables come back, but one that holds more than was saved stays", async () => {
  const started: number[] = [];
  const gatewayLog = (_: string, message: string) =>
    started.push(...(/^Sandbox (\d+)/.exec(message)?.slice(1).map(Number) ?? []));
  const codemode = startGateway({}, { sandboxIdleTimeout: 0.3, maxSessions: 6 }, { spares: 1, gatewayLog });
  for (const [session, code] of Object.entries(HOLDERS))
    expect((await codemode.execute(code, { session })).error).toBeUndefined();
  await codemode.execute("import math\nrows = [1, 2]\ndef total(): return math.fsum(rows)");
  const { liveSessions } = (await codemode.gateway).executor.caller();
  const kept = liveSessions.filter(({ name }) => name !== "default").map(({ pid }) => pid);
  expect(kept).toHaveLength(5);
  await eventually(() => expect(started.filter(isAlive)).toEqual(kept));
  expect((await codemode.execute("total()")).reply).toBe("3.0");
  expect((await codemode.execute("next(x)", { session: "generator" })).reply).toBe("1");
});

test.each([
  [
    "count.py",
    "calls = []\ndef count(fail: bool = False) -> int:\n    calls.append(1)\n    assert not fail\n    return len(calls)\n",
  ],
  [
    "count.mjs",
    'export const schema = { type: "object", properties: { fail: { type: "boolean" } } };\nlet calls = 0;\nexport function count({ fail }) { if (fail) throw new Error("no"); return ++calls; }\n',
  ],
])("a warm tool in %s keeps its process for one session, until a call fails", async (file, source) => {
  const entrypoint = `${tempFolder({ [file]: source })}/${file}:count`;
  const codemode = startGateway({}, { tools: { warm: { entrypoint, warm: true }, cold: entrypoint } });
  const counts = async (name: string, session = "first") =>
    (await codemode.execute(`[await local.${name}() for _ in range(2)]`, { session })).output;
  expect([await counts("warm"), await counts("warm"), await counts("warm", "second")]).toEqual([
    [1, 2],
    [3, 4],
    [1, 2],
  ]);
  expect(await counts("cold")).toEqual([1, 1]);
  expect((await codemode.execute("await local.warm(fail=True)", { session: "first" })).error).toBeDefined();
  expect(await counts("warm")).toEqual([1, 2]);
});
