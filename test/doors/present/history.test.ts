import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { AuditLog } from "../../../src/ledger/audit/writer.ts";
import { callRecord, openSql, retryOf, runRecord } from "../../ledger/records.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { eventually } from "../http/team.ts";
import { LONG_TEXT, SECRET, startWithHistory } from "./history.ts";

const { api, env, host, ids } = await startWithHistory();

/** Each command runs in an empty folder, so it has none of the gateway's config. */
const text = async (args: string[], own = env) => (await codemode(args, { env: own })).stdout;
const json = async (args: string[], own = env) => JSON.parse(await text([...args, "--json"], own));
const found = async (search: string) => (await api(`runs?search=${search}`)).runs.map(({ id }: any) => id);

describe("the lists", async () => {
  const [runs, log, runsJson, logJson, page] = await Promise.all([
    text(["runs"]),
    text(["log"]),
    json(["runs"]),
    json(["log"]),
    api("runs"),
  ]);

  test("of `runs` and `log` are the same", () => expect(log).toBe(runs));

  test.each([
    ["resumed", "done", "2 × mock.append"],
    ["lost", "interrupted", "1 × mock.slow_write (unknown)"],
    ["denied", "unapproved", "2 × mock.append (not sent)"],
    ["dry", "unapproved", "1 × mock.append (not sent)"],
    ["large", "done", "1 × mock.delete, 1 × mock.fail (failed), 1 × mock.set, 1,198 × mock.get"],
  ] as const)("have the %s job once, as %s", (name, status, summary) => {
    const id = ids[name];
    const own = (lines: any[]) => lines.filter((line) => line.id === id);
    expect(runs).toContain(`  ${id}  ${status}  `);
    expect(runs.split("\n").find((line) => line.includes(id))).toContain(summary);
    expect(own(runsJson)).toMatchObject([{ status, summary }]);
    expect(own(logJson)).toMatchObject([{ run: id, status, outcome: status, summary }]);
    expect(own(page.runs)).toMatchObject([{ status, summary }]);
  });

  test("of the console find a killed run by its status", async () => {
    expect((await api("runs?status=interrupted")).runs).toMatchObject([{ id: ids.lost }]);
    expect((await api("runs?status=running")).runs).toEqual([]);
  });

  test("leave out a retry's own id", async () => {
    expect(runs).not.toContain((await api(`runs/${ids.resumed}`)).tries[1].id);
  });
});

test("any id of an interrupted run that was resumed shows the job, done, with each write once", async () => {
  const job = await api(`runs/${ids.resumed}`);
  expect(job).toMatchObject({
    id: ids.resumed,
    status: "done",
    tries: [
      { id: ids.resumed, status: "interrupted", reply: expect.stringContaining("1 write finished") },
      { status: "done", reply: expect.stringContaining("Replayed") },
    ],
    calls: ["before", "after"].map((row) => ({ state: "done", arguments: expect.stringContaining(row) })),
  });
  const retry = job.tries[1].id;
  expect(await api(`runs/${retry}`)).toEqual(job);
  const [byFirst, byRetry, events] = await Promise.all([
    text(["runs", ids.resumed]),
    text(["log", retry]),
    json(["log", ids.resumed]),
  ]);
  expect(byRetry).toBe(byFirst);
  expect(events.filter(({ event }: any) => event === "end")).toMatchObject([
    { run: ids.resumed, outcome: "interrupted" },
    { run: retry, outcome: "done" },
  ]);
});

test.each([
  ["lost", "interrupted", [{ state: "unknown", decision: "allowed" }]],
  [
    "denied",
    "unapproved",
    Array(2).fill({ state: "refused", decision: "declined", by: "ada", route: "host" }),
  ],
  ["dry", "unapproved", [{ state: "proposed" }]],
] as const)("the %s job's writes are listed in the same words everywhere", async (name, status, calls) => {
  const id = ids[name];
  const [shown, job, events] = await Promise.all([text(["log", id]), json(["runs", id]), json(["log", id])]);
  expect(job).toMatchObject({ status, calls });
  expect(await api(`runs/${id}`)).toMatchObject({ status, calls });
  expect(events.filter(({ event }: any) => event === "call")).toMatchObject(calls);
  expect(events.at(-1)).toMatchObject({ event: "end", outcome: status, status });
  expect(shown.match(/^\w+(?= +#\d+ mock)/gm)).toEqual(calls.map(({ state }) => state));
});

test("of 1,201 calls, every write is shown with its error and its whole arguments", async () => {
  const [shown, { calls }] = await Promise.all([text(["runs", ids.large]), api(`runs/${ids.large}`)]);
  expect(calls).toHaveLength(1201);
  expect(calls.filter(({ isWrite }: any) => isWrite)).toMatchObject([
    { tool: "mock.delete", state: "done" },
    { tool: "mock.fail", state: "failed", error: "no such customer" },
    { tool: "mock.set", arguments: expect.stringContaining(LONG_TEXT) },
  ]);
  expect(shown).toMatch(/^done +#\d+ mock.delete\(\{"id":601\}\)/m);
  expect(shown).toMatch(/^failed .* {2}no such customer$/m);
  expect(shown).toContain(LONG_TEXT);
});

test("`log` narrows one run's calls", async () => {
  const [shown, events] = await Promise.all([
    text(["log", ids.large, "--writes"]),
    json(["log", ids.large, "--tool", "mock.del*"]),
  ]);
  expect(shown.match(/(?<=#\d+ )mock\.\w+/g)).toEqual(["mock.delete", "mock.fail", "mock.set"]);
  expect(events.map(({ event }: any) => event)).toEqual(["start", "send", "call", "end"]);
});

test("a search finds runs by the tools that they called and the values that they sent", async () => {
  expect(await found("send-invoice")).toContain(ids.billed);
  expect(await found("INV-42")).toEqual([ids.billed]);
  expect(await found("files")).toEqual([]);
  expect(await json(["runs", "--search", "inv-42"])).toMatchObject([{ id: ids.billed }]);
  await host.execute("await bill(40 + 2)");
  expect(await found("INV-42")).toHaveLength(2);
});

test("a secret stays masked without the run's config, also as an argument's name", async () => {
  const shown = await text(["log", ids.billed]);
  expect(shown).toContain('billing.send-invoice({"to":"INV-42","***":1})');
  expect(await found(SECRET)).toEqual([]);
});

test("jobs that only the audit file has are shown in the same words", async () => {
  const alone = { XDG_STATE_HOME: tempFolder() };
  const folderIn = ({ XDG_STATE_HOME }: typeof env) => join(XDG_STATE_HOME, "codemode/audit");
  const summaryOf = (lines: any[], id: string) => lines.find((line) => line.id === id).summary;
  const stored = await json(["runs"]);
  const lines = await eventually(async () => {
    cpSync(folderIn(env), folderIn(alone), { recursive: true });
    const listed = await json(["log"], alone);
    for (const id of Object.values(ids)) expect(summaryOf(listed, id)).toBe(summaryOf(stored, id));
    return listed;
  });
  expect(lines.find(({ id }: any) => id === ids.denied).status).toBe("unapproved");
  const [denied, lost] = await Promise.all([
    text(["log", ids.denied], alone),
    json(["log", ids.lost], alone),
  ]);
  expect(denied).toMatch(
    /^refused +#\d+ mock.append\(\{"row":"denied a"\}\) {2}declined by ada in the host/m,
  );
  expect(lost.at(-1)).toMatchObject({ event: "call", tool: "mock.slow_write", state: "unknown" });
});

describe("in a state folder of its own", () => {
  test("a run that version 1 of the store kept unmasked is shown from the audit file", async () => {
    const run = runRecord({ code: `f("${SECRET}")`, status: "interrupted" });
    await openSql().runs.save(run, [callRecord(run, 1, { arguments: { key: SECRET } })]);
    const audit = new AuditLog([SECRET], expect.fail);
    audit.record(run.id, undefined, { event: "start", session: "default", code: run.code });
    audit.close();
    for (const { stdout } of await Promise.all([codemode(["log"]), codemode(["log", run.id])])) {
      expect(stdout).toContain(`${run.id}  interrupted`);
      expect(stdout).toContain('f("***")');
      expect(stdout).not.toContain(SECRET);
    }
  });

  test("`log` gives events for a run that only the store has, even where the config is wrong", async () => {
    const first = runRecord();
    const last = retryOf(first, { status: "done", code: "fixed" });
    await openSql().runs.save(first, [callRecord(first, 1)]);
    await openSql().runs.save(last, []);
    const cwd = tempFolder({ ".mcp.json": { codemode: { timeout: "soon" } } });
    const { stdout, stderr } = await codemode(["log", first.id, "--json"], { cwd });
    expect(stderr).toContain("the config is wrong");
    expect(JSON.parse(stdout)).toMatchObject([
      { event: "start", run: first.id },
      { event: "call", tool: "crm.save", state: "done", arguments: { id: 1 } },
      { event: "end", status: "failed" },
      { event: "start", run: last.id, retries: first.id },
      { event: "end", status: "done" },
    ]);
    expect(await openSql().jobs.script(first.id), "what `scripts save` keeps").toBe("fixed");
  });
});
