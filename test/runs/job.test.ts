// A run and its retries, in one gateway.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { readAudit } from "../../src/ledger/audit/reader.ts";
import { rowsIn } from "../e2e/kills.ts";
import { sendJson, serve } from "../sources/mcp/web.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/servers.ts";

const rowsFile = join(tempFolder(), "rows");
beforeEach(() => writeFileSync(rowsFile, ""));

const posted: number[] = [];
const site = await serve((request, response) => {
  const id = Number(request.url!.slice(1));
  const isDown = id === 70 && !posted.includes(-70);
  posted.push(isDown ? -70 : id);
  sendJson(response, isDown ? 503 : 200, {});
});

const gateway = startGateway(
  { mock: { ...mockServer(), env: { MOCK_ROWS: rowsFile } } },
  { allowNet: ["127.0.0.1"], policy: { ask: ["mock.set"] } },
);
const jobOf = async (id?: string) => (await (await gateway.gateway).store.jobs.show(id!))!;
const yes = () => ({ action: "accept" as const });

test("after a 503, the first reply has the whole way forward, and replayed writes keep their numbers", async () => {
  const code = `from urllib.request import urlopen\nfor n in range(75): urlopen(f"${site.origin}/{n}", b"x")`;
  const failed = await gateway.execute(code);
  const before = (await jobOf(failed.id)).calls.map(({ id }) => id);
  expect(failed.reply).toContain(`start the script with codemode.acknowledge(${before[70]})`);

  const retried = await gateway.execute(
    `codemode.acknowledge(${before[70]})\n${code}\ncodemode.calls[-75:]`,
    {
      resume: failed.id,
    },
  );
  expect(posted.filter((id) => id >= 0)).toEqual([...Array(75).keys()]);
  expect((retried.output as any[]).slice(0, 70)).toMatchObject(
    before.slice(0, 70).map((id) => ({ id, state: "replayed" })),
  );
});

test("a plan's writes are rows before any is sent, and keep them through a retry", async () => {
  const code = "made = await mock.append(row=1)\nassert ready\nawait mock.append(row=made.count)";
  await gateway.execute("ready = False");
  const dropped = await gateway.execute(code, { plan: true });
  const [first] = (await jobOf(dropped.id)).calls;
  expect(first).toMatchObject({ state: "skipped", arguments: { row: 1 } });

  await gateway.execute("ready = True");
  let waiting: object[] = [];
  const ask = async () => {
    await (
      await gateway.gateway
    ).executor.runs[0]!.question!.posted;
    waiting = (await jobOf(dropped.id)).calls;
    return yes();
  };
  await gateway.execute(code, { resume: dropped.id, ask });
  expect(waiting).toMatchObject([
    { id: first!.id, state: "proposed" },
    { state: "proposed", arguments: { row: "<count of #1>" }, needs: [first!.id] },
  ]);
  const decision = { verdict: "approved", route: "library", by: expect.any(String) };
  expect((await jobOf(dropped.id)).calls).toMatchObject([
    { id: first!.id, state: "done", decision },
    { state: "done", arguments: { row: 1 }, decision },
  ]);
});

test("a retry of a planned run is planned, even if it says otherwise", async () => {
  const denied = await gateway.execute("await mock.append(row=1)", { plan: true });
  await gateway.execute("await mock.append(row=1)", { resume: denied.id, plan: false });
  expect(rowsIn(rowsFile)).toEqual([]);
});

test("askBeforeWrites shows all writes as one plan", async () => {
  const plans: unknown[] = [];
  const ask = ({ approval }: any) => (plans.push(approval.plan), yes());
  await gateway.execute("for n in (1, 2): await mock.append(row=n)", { askBeforeWrites: true, ask });
  expect(plans).toMatchObject([[{ arguments: { row: 1 } }, { arguments: { row: 2 } }]]);
});

test("a dry run's writes stay proposed, whatever would be answered", async () => {
  const { id, plan } = await gateway.execute("await mock.append(row=1)", { dryRun: true, ask: yes });
  expect(plan).toMatchObject([{ tool: "mock.append" }]);
  expect(rowsIn(rowsFile)).toEqual([]);
  expect(await jobOf(id)).toMatchObject({ last: { status: "unapproved" }, calls: [{ state: "proposed" }] });
});

test("what an ask handler does to its question changes nothing that is sent", async () => {
  const ask = ({ approval }: any) => ((approval.plan[0].arguments.row = 2), yes());
  await gateway.execute("await mock.append(row=1)", { plan: true, ask });
  expect(rowsIn(rowsFile)).toEqual([1]);
});

test("a request that differs from a finished one only in a header is not taken for it", async () => {
  const post = (customer: string) =>
    `from urllib.request import Request, urlopen\nurlopen(Request("${site.origin}/1", b"40", {"X-Customer": "${customer}"}))`;
  const { id } = await gateway.execute(`${post("a")}\n1 / 0`);
  expect((await gateway.execute(post("b"), { resume: id })).reply).toContain("may repeat an earlier write");
  expect((await gateway.execute(post("a"), { resume: id })).reply).toContain("Replayed");
});

test("a retry that fails has an id to go on with, even if the job has only written files", async () => {
  const code = "open('notes.txt', 'a').write('x')\n1 / 0";
  const { reply, id } = await gateway.execute(code, { resume: (await gateway.execute(code)).id });
  expect(reply).toContain(`resume="${id}"`);
});

test("the audit file names who answered in the library", async () => {
  const { id } = await gateway.execute("await mock.set(v=1)", { ask: () => ({ action: "decline" }) });
  await expect
    .poll(() => [...readAudit(() => {})].find(({ run, event }) => run === id && event === "answer"))
    .toMatchObject({ isAccepted: false, route: "library", by: expect.any(String) });
});

describe("a loop that takes its work off a session's list", () => {
  const loop = (fault: string) =>
    `while jobs:\n  j = jobs.pop(0)\n  if j == 3 and is_broken: ${fault}\n  await mock.append(row=j)`;

  test.each([
    ["fails", "1 / 0"],
    ["is cancelled", "codemode.log('now'); await mock.slow_read(ms=100000)"],
  ])("does each once if it %s, its cause is mended, and it goes on", async (_how, fault) => {
    await gateway.execute("jobs = [1, 2, 3, 4]\nis_broken = True");
    const cancelling = new AbortController();
    const { id } = await gateway.execute(loop(fault), {
      signal: cancelling.signal,
      log: () => cancelling.abort(),
    });
    await gateway.execute("is_broken = False");
    await gateway.execute(loop(fault), { resume: id });
    expect(rowsIn(rowsFile)).toEqual([1, 2, 3, 4]);
  });

  test.each([{ plan: true }, { dryRun: true }])("does each once after %j has sent none", async (options) => {
    await gateway.execute("jobs = [1, 2]\nis_broken = False");
    const { id, isRetryable } = await gateway.execute(loop("pass"), options);
    expect(isRetryable).toBe(!options.dryRun);
    await gateway.execute(loop("pass"), { resume: options.plan ? id : undefined, ask: yes });
    expect(rowsIn(rowsFile)).toEqual([1, 2]);
  });

  test("does each once when saving the variables is slow", async () => {
    const slow =
      "import copyreg\ncopyreg.pickle(slice, lambda _: (int, (sum(range(5_000_000)),)))\nslow = slice(1)";
    await gateway.execute(slow, { session: "slow" });
    await gateway.execute("jobs = [1, 2, 3, 4]\nis_broken = True", { session: "slow" });
    const { id } = await gateway.execute(loop("1 / 0"), { session: "slow" });
    await gateway.execute("is_broken = False", { session: "slow" });
    await gateway.execute(loop("1 / 0"), { resume: id });
    expect(rowsIn(rowsFile)).toEqual([1, 2, 3, 4]);
  });

  test("does each once after a try that was stopped before its first call", async () => {
    await gateway.execute("jobs = [1, 2]\ndies = True");
    const code = "while jobs:\n  await mock.append(row=jobs.pop(0))";
    const failed = await gateway.execute(code.replace("))", "), die=dies)"));
    await gateway.execute("jobs = [1, 2]");
    const held = await gateway.execute(code, { resume: failed.id });
    const [line] = /codemode\.acknowledge\(\d+\)/.exec(held.reply)!;
    writeFileSync(rowsFile, "");
    await gateway.execute(`${line}\n${code}`, { resume: failed.id });
    expect(rowsIn(rowsFile)).toEqual([1, 2]);
  });

  test("is left as it is for an edited script, which may rely on what the failed one had made", async () => {
    await gateway.execute("jobs = [1, 2, 3, 4]\nis_broken = True");
    const { id } = await gateway.execute(loop("1 / 0"));
    expect((await gateway.execute("jobs", { resume: id })).output).toEqual([4]);
  });
});

test("an API whose description file says where it is stays the same server until that file's content changes", async () => {
  const describing = (url: string) =>
    JSON.stringify({
      openapi: "3.1.0",
      servers: [{ url }],
      paths: { "/1": { post: { operationId: "post" } } },
    });
  const openapi = join(tempFolder({ "api.json": describing(site.origin) }), "api.json");
  const run = (resume?: string) =>
    startGateway({}, { apis: { api: { openapi } } }).execute("await api.post()\n1 / 0", { resume });
  const { id } = await run();
  writeFileSync(openapi, describing(site.origin));
  expect((await run(id)).reply).toContain("Replayed");
  writeFileSync(openapi, describing(`${site.origin}/production`));
  expect((await run(id)).reply).toContain('its entry has changed, in "description"');
});
