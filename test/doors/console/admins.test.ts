// What admins and approvers may see and do. Two gateways share one SQLite file, as replicas share a PostgreSQL.
import { EventEmitter, once } from "node:events";
import { expect, test } from "vitest";
import { configFrom } from "../../../src/config/load.ts";
import type { RunRecord } from "../../../src/core/records.ts";
import { readAudit } from "../../../src/ledger/audit/reader.ts";
import { removeCaller } from "../../../src/ledger/removals/remove-caller.ts";
import { callRecord, questionOf, runRecord } from "../../ledger/records.ts";
import { tempFolder } from "../../support/folders.ts";
import { eventually, join, startInProcess, tokensOf } from "../http/team.ts";
import { type ConsoleClient, PATIENT, signIn } from "./client.ts";

const ACCEPT = { action: "accept", content: { decision: "once" } };
const STOPPED = "root stopped this run in the console.";

const signals = new EventEmitter();
const written: unknown[] = [];
const tools = {
  pay: (to: unknown) => void written.push(to),
  note: (text: unknown) => void written.push(text),
  pause: { handler: () => (signals.emit("reached"), once(signals, "released")), readOnly: true },
};
const http = { tokens: tokensOf("ada", "root", "lead", "max"), admins: ["root"], approvers: ["lead", "max"] };
const settings = { ...PATIENT, http, policy: { ask: ["host.pay"] } };
const [{ url, gateway }, other] = await Promise.all([
  startInProcess(settings, { tools }),
  startInProcess(settings, { tools }),
]);
const [root, lead, max, rootElsewhere, host] = await Promise.all([
  signIn(url, "root"),
  signIn(url, "lead"),
  signIn(url, "max"),
  signIn(other.url, "root"),
  join(url, "ada", { era: "legacy" }),
]);

const edit = async (changes: object) =>
  gateway.configure(
    await configFrom({ codemode: { ...settings, http: { ...http, ...changes } } }, tempFolder()),
  );
const idsOf = async (client: ConsoleClient, query = "") =>
  (await client(`runs?${query}`)).runs.map(({ id }: { id: string }) => id);
const questionFor = (client: ConsoleClient, run: string | undefined) =>
  eventually(async () => (await client(`runs/${run}`)).waiting[0].id as string);

/** As a gateway leaves it that ended while the run was parked. */
async function storeWaiting(fields: Partial<RunRecord>): Promise<RunRecord> {
  const run = runRecord({ status: "interrupted", ...fields });
  await gateway.store.runs.save(run, [callRecord(run, 1, { state: "proposed" })]);
  await gateway.store.questions.post(questionOf(run));
  return run;
}

/** The record, the caller's reply and the audit log each name the admin. */
async function expectStopped(id: string): Promise<void> {
  await eventually(async () => {
    const run = await root(`runs/${id}`);
    expect(run).toMatchObject({ status: "failed", mayCancel: false, waiting: [] });
    expect(run.error).toContain(STOPPED);
    const event = { event: "stop", run: id, caller: "ada", by: "root", route: "console" };
    expect([...readAudit(() => {})]).toContainEqual(expect.objectContaining(event));
  });
  expect((await host.execute({ resume: id })).text).toContain(STOPPED);
  expect(written).toEqual([]);
}

test("an admin sees a waiting write and who can approve it, cannot answer it, and stops its run", async () => {
  const { resume } = await host.execute('await pay("Acme")');
  const id = await questionFor(root, resume);
  expect(await root(`questions/${id}`)).toMatchObject({
    caller: "ada",
    acceptors: ["lead", "max"],
    mayAnswer: false,
    mayAccept: false,
    asked: { tool: "host.pay" },
  });
  for (const answer of [ACCEPT, { action: "decline" }])
    await expect(root(`questions/${id}`, answer)).rejects.toThrow(/^403/);
  await expect(lead(`runs/${resume}/cancel`, {})).rejects.toThrow(/^403/);
  await root(`runs/${resume}/cancel`, {});
  await eventually(() => expect(gateway.executor.runs).toEqual([]));
  expect((await host.execute("1")).text).toContain("A previous run was stopped by root.");
  await expectStopped(resume!);
  await expect(root(`runs/${resume}/cancel`, {})).rejects.toThrow(/^409/);
});

test("stopped through another gateway, a queued run never starts and a running one sends no further write", async () => {
  const reached = once(signals, "reached");
  const running = host.execute('await pause()\nawait note("running")');
  await reached;
  const queued = host.execute('await note("queued")');
  await eventually(async () => expect(await idsOf(rootElsewhere, "status=running")).toHaveLength(2));
  const [second, first] = await idsOf(rootElsewhere, "status=running");
  await rootElsewhere(`runs/${second}/cancel`, {});
  expect((await queued).text).toContain(STOPPED);

  // Its gateway no longer watches the store, so only the save before the write can find the stop.
  gateway.executor.runs[0]!.keeper.stop();
  await rootElsewhere(`runs/${first}/cancel`, {});
  signals.emit("released");
  expect((await running).text).toContain(STOPPED);
  for (const id of [first, second]) await expectStopped(id);
});

test("an admin stops an interrupted run, whose question then waits no more", async () => {
  const { id } = await storeWaiting({ caller: "ada" });
  expect(await root(`runs/${id}`)).toMatchObject({ mayCancel: true, waiting: [{ run: id }] });
  await root(`runs/${id}/cancel`, {});
  await expectStopped(id);
});

test("an admin sees a run of the machine's own user, and nobody in the team can answer or stop it", async () => {
  const { id } = await storeWaiting({ caller: undefined, code: "my_own_business()" });
  for (const client of [root, lead]) expect(await client("questions")).toEqual([]);
  expect(await root(`runs/${id}`)).toMatchObject({ mayCancel: false, waiting: [] });
  await expect(root(`runs/${id}/cancel`, {})).rejects.toThrow(/^403/);
  expect(await idsOf(lead, "search=my_own_business")).toEqual([]);
  await expect(lead(`runs/${id}`)).rejects.toThrow(/^404/);
});

test("of what a server asks a caller, an admin sees only that it waits", async () => {
  const run = runRecord({ caller: "ada", status: "parked" });
  const question = { mode: "url", message: "Log in", url: "https://login.example/?code=only-for-ada" };
  await gateway.store.runs.save(run, []);
  await gateway.store.questions.post({ ...questionOf(run), asks: { kind: "form", question } });
  const id = await questionFor(root, run.id);
  const seen = await Promise.all(
    [`questions/${id}`, "questions", `runs/${run.id}`].map((path) => root(path)),
  );
  expect(seen[0]).toMatchObject({ asked: { kind: "private" }, acceptors: ["ada"] });
  expect(JSON.stringify(seen)).not.toMatch(/only-for-ada|Log in/);
  await expect(root(`questions/${id}`, { action: "accept" })).rejects.toThrow(/^403/);
  expect(await lead("questions")).toEqual([]);
  await root(`runs/${run.id}/cancel`, {});
});

test("each approver keeps the job that they decided on, through its tries, for as long as they are one", async () => {
  const code = 'await pay("Initech")';
  const { resume: job } = await host.execute(code);
  await lead(`questions/${await questionFor(lead, job)}`, { action: "decline" });
  await eventually(() => expect(gateway.executor.runs).toEqual([]));
  await expect(max(`runs/${job}`)).rejects.toThrow(/^404/);

  // The retry takes up the same row, which then names only the second approver.
  const { resume: retry } = await host.execute({ code, resume: job });
  await max(`questions/${await questionFor(max, retry)}`, ACCEPT);
  await eventually(() => expect(gateway.executor.runs).toEqual([]));
  expect(written.splice(0)).toEqual(["Initech"]);
  await host.execute('"Initech"');
  expect(await idsOf(root, "search=Initech")).toHaveLength(2);
  for (const approver of [lead, max]) {
    expect((await approver(`runs/${retry}`)).calls).toMatchObject([{ state: "done", by: "max" }]);
    for (const query of ["", "search=Initech"]) expect(await idsOf(approver, query)).toEqual([job]);
  }

  await edit({ approvers: ["max"] });
  await expect(lead(`runs/${job}`)).rejects.toThrow(/^404/);
  expect(await idsOf(lead, "search=Initech")).toEqual([]);

  await removeCaller(gateway.store, "max", async () => {});
  await expect((await signIn(url, "max"))(`runs/${job}`)).rejects.toThrow(/^404/);
});

test.each([[["ada"]], [["ada", "laed"]]])(
  "with the approvers %j, the caller hears that no approver can answer",
  async (approvers) => {
    await edit({ approvers });
    for (const plan of [false, true]) {
      const { text } = await host.execute({ code: 'await pay("nobody")', plan });
      expect(text).toContain("this gateway has no other approver");
      // The run waits, since the operator can still answer it.
      const [, id] = /`codemode approve (\w+)`/.exec(text)!;
      await host.execute({ resume: id, cancel: true });
    }
    expect(written).toEqual([]);
  },
);

test.each([[["lead"]], [["ada"]]])(
  "with the approvers %j, a parked run's page gives the next step that its host was given",
  async (approvers) => {
    await edit({ approvers });
    const { text } = await host.execute('await pay("someone")');
    const [, note, id] = /\[(Parked: .* resume="(\w+)".*)\]/.exec(text)!;
    expect((await root(`runs/${id}`)).tries[0].notes).toContain(note);
    await host.execute({ resume: id, cancel: true });
  },
);
