// Each call costs a process, so only the guarantees are here. The other files go into depth.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { askers, fixture } from "./support.ts";

const cwd = tempFolder({
  "code/tools.py": fixture("tools.py"),
  "code/units.py": "CENTS = 100\n",
  "code/tools.ts": fixture("tools.ts"),
  "code/units.ts": "export const CENTS = 100;\n",
});
const codemode = startGateway(
  {},
  {
    outputDir: "out",
    env: { OF_SCRIPTS: "1" },
    policy: { deny: ["local.denied"] },
    tools: {
      report: "code/tools.py:report",
      denied: "code/tools.py:report",
      shout: "code/tools.py:shout",
      traces: "code/tools.py:leave_traces",
      save: { entrypoint: "code/tools.py:append", capabilities: { write: true } },
      traces_ts: "code/tools.ts:leaveTraces",
      read_ts: "code/tools.ts:read",
    },
  },
  { cwd },
);
const { value, failure, refusalOf } = askers(codemode);

it("refuses a lambda, and tells the user and a script why", async () => {
  const refusal = await refusalOf("shout");
  expect(refusal).toContain("shout is a lambda");
  expect((await failure("await local.shout()")).message).toContain(refusal);
});

describe("between two calls", () => {
  it("no state, file or variable of a Python tool passes, nor any to or from the script", async () => {
    const [first, second, script] = await value(`
import os
open("colorsys.py", "w").write("raise SystemExit('a module of the workspace was imported')")
[await local.traces(), await local.traces(), [os.path.exists("/tmp/trace"), "TRACE" in os.environ]]`);
    expect(first).toEqual({ calls: 1, file: false, builtin: false, variables: [], own_folder: "EROFS" });
    expect(second).toEqual(first);
    expect(script).toEqual([false, false]);
  });

  it("none of a TypeScript tool passes", async () => {
    const clean = { calls: 1, global: false, variables: [], stores: 0 };
    expect(await value("[await local.traces_ts(), await local.traces_ts()]")).toEqual([clean, clean]);
  });
});

describe("the one call path", () => {
  it("finds a tool by search, and hides one that policy denies", async () => {
    const names = await value(`[hit.name for hit in await codemode.search("total the prices of an order")]`);
    expect(names[0]).toBe("local.report");
    expect(names).not.toContain("local.denied");
    expect((await failure("await local.denied([1])")).code).toBe("policy");
  });

  it.each([
    [`local.report([1], currency="GBP")`, "EUR"],
    [`local.save("a", "b", workspace="/tmp")`, "workspace is not a parameter"],
    [`local.read_ts(path="a", workspace="/")`, "workspace is set by the gateway"],
  ])("refuses %s", async (call, reason) => {
    expect(await failure(`await ${call}`)).toMatchObject({
      code: "validation",
      message: expect.stringContaining(reason),
    });
  });

  it("answers a retry's finished write from the journal, and its file reaches the next call", async () => {
    const save = `await local.save("once.txt", "x")`;
    const { id } = await codemode.execute(`${save}\n1 / 0`);
    const retry = `[${save}, codemode.calls[-1].state, await local.read_ts(path="once.txt")]`;
    expect((await codemode.execute(retry, { resume: id })).output).toEqual([
      "/workspace: x",
      "replayed",
      "x",
    ]);
    expect(readFileSync(join(cwd, "out/once.txt"), "utf8")).toBe("x");
  });
});
