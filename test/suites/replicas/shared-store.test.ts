// Two replicas on one PostgreSQL, with each request sent to the one that did not get the last.
import { describe, expect, test } from "vitest";
import { signIn } from "../../doors/console/client.ts";
import { eventually, join, startTeam, tokensOf } from "../../doors/http/team.ts";
import { rowsIn } from "../../e2e/kills.ts";
import { project } from "../../e2e/restarting.ts";
import { testStore } from "../../ledger/contract.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { newDatabase, pgCtl } from "./postgres.ts";

const [ofContract, store] = [await newDatabase(), await newDatabase()];
describe("the contract", () => testStore(ofContract));

const http = { tokens: tokensOf("ada", "bo"), admins: ["bo"] };
const { config, rowsFile, cwd } = project({ store, http, replyWithin: 3, policy: { ask: ["mock.set"] } });
/** Each has a state folder of its own, as on two machines. */
const elsewhere = () => ({ XDG_STATE_HOME: tempFolder() });
const [first, second] = await Promise.all([startTeam(config, elsewhere()), startTeam(config, elsewhere())]);
const [a, b] = [await join(first.url, "ada"), await join(second.url, "ada")];

/** The text of a run's last reply. On a busy machine, even a short script can outlast `replyWithin`. */
async function outcome(host: typeof a, code: string) {
  let reply = await host.execute(code);
  while (reply.text.includes("[Still running")) reply = await host.execute({ resume: reply.resume });
  return reply.text;
}
for (const host of [a, b]) await outcome(host, "await mock.get()");

test("a session's variables follow its caller from one to the other, and no other caller", async () => {
  await outcome(a, "count = 0");
  for (let count = 1; count <= 6; count++)
    expect(await outcome(count % 2 ? b : a, "count += 1\ncount")).toBe(`${count}`);
  expect(await outcome(await join(second.url, "bo"), "count")).toContain("NameError");
});

test("one waits for, cancels and retries the other's runs", async () => {
  const slow = await a.execute("await mock.slow_read(i='late', ms=4000)");
  expect((await (await join(second.url, "bo")).execute({ resume: slow.resume })).text).toContain("No run");
  await eventually(async () => expect((await b.execute({ resume: slow.resume })).text).toBe('{"i": "late"}'));

  const { resume } = await a.execute("await mock.append(row=1)\nawait mock.slow_read(ms=100000)");
  expect((await b.execute({ resume, cancel: true })).text).toContain("Cancelled");
  expect((await b.execute({ resume, code: "await mock.append(row=1)" })).text).toContain("Replayed");
  expect(rowsIn(rowsFile)).toEqual([1]);
});

test("a question is answered through the other replica, or from another machine's terminal", async () => {
  const asking = await join(second.url, "ada", { elicit: () => ({ action: "accept" }) });
  const parked = await a.execute("await mock.set(v=1)");
  expect((await asking.execute({ resume: parked.resume })).text).toBe('{"v": 1}');

  const { resume } = await a.execute("await mock.set(v=2)");
  expect((await codemode(["approve", resume, "--yes"], { cwd, env: elsewhere() })).code).toBe(0);
  expect((await b.execute({ resume })).text).toBe('{"v": 2}');
});

test("an admin stops a run that is parked on the other replica, and its caller hears who did", async () => {
  const { resume } = await a.execute("await mock.set(v=3)");
  const admin = await signIn(second.url, "bo");
  await admin(`runs/${resume}/cancel`, {});
  await eventually(async () => expect((await a.execute({ resume })).text).toContain("bo stopped this run"));
  expect(await outcome(a, "await mock.get()")).toBe('{"v": 2}');
});

test("a replica that was paused has lost its run, and sends nothing more", async () => {
  const code = "import time\nawait mock.append(row=2)\ntime.sleep(5)\nawait mock.append(row=3)";
  const { resume } = await a.execute(code);
  process.kill(first.pid, "SIGSTOP");
  try {
    await eventually(async () => expect((await b.execute({ resume })).text).toMatch(/^\{"count"/));
  } finally {
    process.kill(first.pid, "SIGCONT");
  }
  await eventually(() =>
    expect(first.logs).toContainEqual(expect.objectContaining({ message: "run", run: resume })),
  );
  expect(rowsIn(rowsFile)).toEqual([1, 2, 3]);
});

test("while the database is down, reads go on and writes are not sent", async () => {
  await pgCtl("stop --mode=immediate");
  try {
    expect(await outcome(b, "await mock.append(row=4)")).toMatch(/could not be recorded first.*PostgreSQL/);
    expect(await outcome(b, "await mock.add(a=1, b=1)")).toMatch(/^\{"sum": 2\}/);
  } finally {
    await pgCtl("start");
  }
  await eventually(async () => expect((await b.execute("await mock.append(row=5)")).isError).toBe(false));
  expect(rowsIn(rowsFile)).toEqual([1, 2, 3, 5]);
});
