// Skips and reasons through the command, the console, a host's form and the terminal.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { consoleClient } from "../doors/console/client.ts";
import { spawnConsole } from "../doors/console/spawn.ts";
import { retitling, startDesk } from "../runs/plans/stale/desk.ts";
import { cliPath, codemode } from "../support/cli.ts";
import { rowsIn } from "./kills.ts";
import { project } from "./restarting.ts";

/** Write 3 needs write 2. */
const CODE = `await mock.append(row=1)
second = await mock.append(row=2)
await mock.append(row=["after", second.count])
fourth = await mock.append(row=4)
await mock.append(row=["after", fourth.count])
print("all five done")`;
const LEFT = [1, 4, ["after", 2]];
const desk = await startDesk();

test("`approve` refuses a skip that it cannot read, and one that it can outlives the gateway", async () => {
  const { start, rowsFile, cwd } = project();
  const host = await start();
  const { resume } = await host.execute({ code: CODE, plan: true });
  await host.kill();
  const approve = (...flags: string[]) => codemode(["approve", resume, ...flags]);
  const refusals = [
    [["--yes", "--skip", "1-999999999"], "no write 6 to skip"],
    [["--yes", "--skip", ""], "--skip needs the numbers"],
    [["--skip", "2"], "pass --yes too"],
    [["--always", "--skip", "2"], "cannot be used with"],
    [["--yes", "--reason", "why"], "--reason goes with"],
  ] as const;
  for (const [flags, message] of refusals)
    expect(await approve(...flags)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });

  const { stderr } = await approve("--yes", "--skip", "2", "--reason", "paid already");
  expect(stderr).toContain("Skipped: 2. Also skipped, for needing a skipped write: 3. Left to send: 1,4-5.");
  const reply = await (await start()).execute({ resume });
  expect(reply).toMatchObject({
    isError: false,
    text: expect.stringMatching(/^\[The user skipped 2 writes[^]*done/),
  });
  expect(rowsIn(rowsFile)).toEqual(LEFT);

  const skipped = { state: "skipped", decision: "skipped", route: "approve", reason: "paid already" };
  const isSkipped = ({ state }: any) => state === "skipped";
  const { calls } = JSON.parse((await codemode(["runs", resume, "--json"], { cwd })).stdout);
  expect(calls).toHaveLength(5);
  expect(calls.filter(isSkipped)).toMatchObject([skipped, skipped]);
  const events = JSON.parse((await codemode(["log", resume, "--json"], { cwd })).stdout);
  expect(events.filter(isSkipped)).toMatchObject([skipped, skipped]);
  expect((await codemode(["log", resume], { cwd })).stdout).toMatch(
    /skipped {3}#2 .* skipped by \S+ with `codemode approve`, reason "paid already"/,
  );
});

test("a skip of all that comes while no gateway has the run ends it too", async () => {
  const { start, rowsFile } = project({ approve: "plan", policy: { ask: ["mock.set"] } });
  const host = await start();
  const { resume } = await host.execute("await mock.set(v=1)\nawait mock.rows()\nawait mock.append(row=1)");
  await host.kill();
  await codemode(["approve", resume, "--skip", "1"]);
  expect((await (await start()).execute({ resume })).text).toContain("The user skipped all of the plan");
  expect(rowsIn(rowsFile)).toEqual([]);
});

test("the console refuses a skip that it cannot read, and shows one that it can", async () => {
  const { start, rowsFile, cwd } = project();
  const page = spawnConsole(cwd);
  onTestFinished(() => page.stop().then(() => {}));
  const [url = "", code] = (await page.nextLink()).split("#/link/");
  const user = consoleClient(url, await consoleClient(url)("sign-in/link", { code }));
  const { execute } = await start();
  const { resume } = await execute({ code: CODE, plan: true });
  const [{ id }] = await user("questions");
  const answer = (content: unknown) => user(`questions/${id}`, { action: "accept", content });
  await expect(answer({ skip: [6] })).rejects.toThrow(/^400 .*no write 6/);
  await expect(answer([2])).rejects.toThrow(/^400 /);
  await answer({ skip: [2], reason: "paid" });
  expect((await execute({ resume })).text).toMatch(/^\[The user skipped 2 writes/);
  expect(rowsIn(rowsFile)).toEqual(LEFT);
  const { calls } = await user(`runs/${resume}`);
  expect(calls[1]).toMatchObject({ state: "skipped", route: "console", reason: "paid" });
});

test("`approve` skips or ignores where a plan has paused", async () => {
  desk.reset(3);
  const { execute } = await project({ apis: { desk: desk.entry } }).start();
  const { resume } = await execute({ code: retitling(), plan: true });
  const approve = (...flags: string[]) => codemode(["approve", resume, ...flags]);
  for (const n of [1, 2, 3]) desk.edit(n, { state: "closed", title: "theirs" });
  await approve("--yes");
  await execute({ resume });
  expect(await approve("--for-run")).toMatchObject({ code: 2, stderr: expect.stringContaining("--ignore") });
  expect((await approve("--skip")).stderr).toContain("The rest of the plan goes on");
  await execute({ resume });
  await approve("--ignore");
  expect((await execute({ resume })).text).toMatch(/^\[The user skipped 1 write/);
  expect(desk.titles()).toBe("theirs t2! t3!");
});

test.each(["legacy", "modern"] as const)("a %s host's form takes a skip and a reason", async (era) => {
  const { start, rowsFile } = project();
  let content: object;
  let fields: string[] = [];
  const { execute } = await start({
    era,
    elicit: ({ requestedSchema }) => {
      fields = Object.keys(requestedSchema.properties);
      return { action: "accept", content };
    },
  });
  const answered = (given: object) => ((content = given), execute({ code: CODE, plan: true }));
  expect((await answered({ decision: "once", skip: "the second" })).text).toContain('"the" is no number');
  expect((await answered({ decision: "deny", reason: "not today" })).text).toContain(
    'Their reason: "not today"',
  );
  expect((await answered({ decision: "once", skip: "2", reason: "" })).text).toMatch(/^\[The user skipped 2/);
  expect(fields).toEqual(["decision", "skip", "reason"]);
  expect(rowsIn(rowsFile)).toEqual(LEFT);
});

// util-linux's `script` lends the command a terminal.
describe.runIf(process.platform === "linux" && existsSync("/usr/bin/script"))("on a terminal", () => {
  /** Types one line at each prompt, and gives what the screen showed. */
  async function typing(lines: string[], flags: string, code: string, cwd: string): Promise<string> {
    const child = spawn("script", ["-qec", `"$NODE" "$CLI" run ${flags} -c "$CODE"`, "/dev/null"], {
      cwd,
      env: { ...process.env, NODE: process.execPath, CLI: cliPath, CODE: code },
    });
    let screen = "";
    let typed = 0;
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      screen += text;
      if (screen.split("[y/N]").length - 1 > typed) child.stdin.write(`${lines[typed++] ?? ""}\n`);
    });
    await new Promise((resolve) => child.on("close", resolve));
    expect(typed).toBe(lines.length);
    return screen;
  }

  test("a number is no choice, and a skip is confirmed with y", async () => {
    const { cwd, rowsFile } = project();
    const lines = ["2", "skip 9", "yes but not 2", "skip 1", "skip none", "skip 2: paid", "y"];
    const screen = await typing(lines, "--plan", CODE, cwd);
    expect(screen).toContain(
      'A number is no choice. Type y or n. To leave out writes by their numbers, type "skip 2".',
    );
    expect(screen).toMatch(
      /needing a skipped write: 3[^]*Send the 3 writes that are left\?[^]*Their reason: "paid"/,
    );
    expect(rowsIn(rowsFile)).toEqual(LEFT);
  });

  test("--yes does not answer a plan that has paused", async () => {
    desk.reset(3);
    desk.onRequest = (line) => line === "PATCH 1" && desk.edit(2, { title: "theirs" });
    const { cwd } = project({ apis: { desk: desk.entry } });
    const screen = await typing(["skip", "y"], "--plan --yes", retitling(), cwd);
    expect(screen).toMatch(/i, ignore[^]*Go on with the rest of the plan\?[^]*The user skipped 1 write/);
    expect(desk.titles()).toBe("t1! theirs t3!");
  });

  test("y and yes allow a single call, and n and Enter deny it", async () => {
    const { cwd, rowsFile } = project({ policy: { ask: ["@write"] } });
    const code = `for n in 1, 2: await mock.append(row=n)
for call in mock.set, mock.append:
    try: await call(3)
    except codemode.PolicyError as error: print(error)`;
    const screen = await typing(["1", "y", "YES", "n: too late", ""], "", code, cwd);
    expect(screen).toMatch(/not approve mock.set.*"too late"[^]*not approve mock.append/);
    expect(rowsIn(rowsFile)).toEqual([1, 2]);
  });
});
