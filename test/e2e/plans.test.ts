import { expect, test } from "vitest";
import { codemode } from "../support/cli.ts";
import { rowsIn } from "./kills.ts";
import { project } from "./restarting.ts";

const CODE = "first = await mock.append(row=0)\nfor n in (1, 2): await mock.append(row=[n, first.count])";
const ROWS = [0, [1, 1], [2, 1]];

test.each(["legacy", "modern"] as const)("a %s host is asked once", async (era) => {
  const { start, rowsFile } = project();
  const asked: string[] = [];
  const { execute } = await start({
    era,
    elicit: ({ message }) => (asked.push(message), { action: "accept", content: { decision: "once" } }),
  });
  await execute({ code: CODE, plan: true });
  expect([asked, rowsIn(rowsFile)]).toEqual([[expect.stringContaining("<count of #1>")], ROWS]);
});

test("a parked plan is printed, outlives its gateway and a dry run, and is sent once it is approved", async () => {
  const { start, rowsFile, cwd } = project();
  const host = await start();
  const { resume } = await host.execute({ code: CODE, plan: true });
  await host.kill();
  expect(
    JSON.parse((await codemode(["approve", resume, "--json"])).stdout).question.approval.plan,
  ).toHaveLength(3);
  expect((await codemode(["approve", resume, "--yes"])).stderr).toContain("mock.append, 3 writes");
  const dry = await codemode(["run", "--resume", resume, "--dry-run"], { cwd });
  expect(dry.stdout).toContain("mock.append, 3 writes");
  expect(rowsIn(rowsFile)).toEqual([]);
  expect([(await (await start()).execute({ resume })).isError, rowsIn(rowsFile)]).toEqual([false, ROWS]);
});

test("--dry-run prints the first stage and sends nothing, even with --yes", async () => {
  const { cwd, rowsFile } = project();
  const dry = await codemode(["run", "--dry-run", "--yes", "-c", CODE], { cwd });
  expect([dry.code, dry.stdout, rowsIn(rowsFile)]).toEqual([0, expect.stringContaining("3 writes"), []]);
  await codemode(["run", "--plan", "--yes", "-c", CODE], { cwd });
  expect(rowsIn(rowsFile)).toEqual(ROWS);
});

test("approve --always stores a narrow exception, which `policy` explains, lists and removes", async () => {
  const { start, cwd } = project({ policy: { ask: ["@write"] } });
  const { execute } = await start();
  const { resume } = await execute("await mock.slow_write(i='a', ms=1)");
  const [, id] = /--remove (\w+)/.exec(
    (await codemode(["approve", resume, "--always", "--any", "ms"])).stderr,
  )!;
  await execute({ resume });
  const isParked = async (call: string) => (await execute({ code: call, session: call })).resume !== "";
  expect([
    await isParked("await mock.slow_write(i='a', ms=2)"),
    await isParked("await mock.slow_write(i='b', ms=1)"),
  ]).toEqual([false, true]);

  const policy = async (...args: string[]) => (await codemode(["policy", ...args], { cwd })).stdout;
  expect(await policy()).toContain(`${id}  mock.slow_write`);
  expect(await policy("mock.slow_write", '{"i": "a"}')).toMatch(/^allow: .*approved for good/);
  await policy("--remove", id!);
  expect(await policy("mock.slow_write", '{"i": "a"}')).toMatch(/^ask: .*"@write" in .*\.mcp\.json/);
});
