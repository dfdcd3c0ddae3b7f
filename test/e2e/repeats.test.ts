// A script that comes again when no reply has told of its first run's writes.
import { describe, expect, test } from "vitest";
import { eventually } from "../doors/http/team.ts";
import { connectClient, spawnServer } from "../doors/http/serving.ts";
import { openSql } from "../ledger/records.ts";
import { codemode } from "../support/cli.ts";
import { replyOf } from "../support/host.ts";
import { rowsIn } from "./kills.ts";
import { project } from "./restarting.ts";

const { start, rowsFile, cwd } = project({ policy: { ask: ["mock.slow_write", "mock.delete"] } });
const timesOf = (row: unknown) => rowsIn(rowsFile).filter((each) => each === row).length;
/** It writes `row`, and then takes for ever. */
const slowAfter = (row: string) => `await mock.append(row=${row})\nawait mock.slow_read(ms=100000)`;
const untilDone = (text: string) =>
  eventually(async () => {
    const [job] = await openSql().jobs.list({ limit: 1, text });
    expect(job?.tally).toContainEqual(expect.objectContaining({ isWrite: true, state: "done" }));
  });
const NAMES_IT =
  /^Nothing was run[^]*1 write finished: #\d+ mock\.\w+[^]*resume="\w+"[^]*again without resume/;

const host = await start();

/** Cancels the request once `check` passes. */
async function sendUntil(code: string, check: () => unknown) {
  const cancelling = new AbortController();
  host.execute(code, { signal: cancelling.signal }).catch(() => {});
  await eventually(check);
  cancelling.abort();
}

describe("the same script runs nothing, and its reply names the write", () => {
  test("after the host has cancelled the request, and a third time it really repeats", async () => {
    const code = slowAfter("'cancelled'");
    await sendUntil(code, () => untilDone("'cancelled'"));
    expect((await host.execute(code)).text).toMatch(NAMES_IT);
    expect(timesOf("cancelled")).toBe(1);

    await sendUntil(code, () => expect(timesOf("cancelled")).toBe(2));
  });

  test("after the host has closed stdin", async () => {
    const [leaving, code] = [await start(), slowAfter("'closed'")];
    leaving.execute(code).catch(() => {});
    await untilDone("'closed'");
    await leaving.client.close();
    expect((await host.execute(code)).text).toMatch(NAMES_IT);
    expect(timesOf("closed")).toBe(1);
  });

  test("after an HTTP stream has broken", async () => {
    const server = await spawnServer(cwd);
    try {
      const [first, second] = [await connectClient(server.url, {}), await connectClient(server.url, {})];
      const code = slowAfter("'broken'");
      first.call(code).catch(() => {});
      await untilDone("'broken'");
      await first.client.close();
      expect(replyOf(await second.call(code)).text).toMatch(NAMES_IT);
      expect(timesOf("broken")).toBe(1);
      await second.client.close();
    } finally {
      await server.stop();
    }
  });

  test("in another window after a kill, which keeps its own variables and can then make its own write", async () => {
    const [killed, code] = [await start(), slowAfter("window")];
    await killed.execute("window = 'first'");
    await host.execute("window = 'second'");
    killed.execute(code).catch(() => {});
    await untilDone("row=window");
    await killed.kill();
    expect((await host.execute(code)).text).toMatch(NAMES_IT);
    await sendUntil(code, () => expect(rowsIn(rowsFile).slice(-2)).toEqual(["first", "second"]));
  });

  test("after the user has approved it, and `resume` then gives its result", async () => {
    const code = "await mock.slow_write(i='approved', ms=0)";
    const { resume } = await host.execute(code);
    await codemode(["approve", resume, "--yes"]);
    await eventually(async () => expect((await openSql().jobs.show(resume))?.last.status).toBe("done"));
    expect((await host.execute({ code, resume })).text).toContain(`send just resume="${resume}"`);
    expect((await host.execute(code)).text).toMatch(NAMES_IT);
    expect((await host.execute({ resume })).text).toContain('"approved"');
    expect(timesOf("approved")).toBe(1);
  });
});

test("a script whose reply has arrived runs again, also when both are sent at once", async () => {
  const code = "await mock.append(row='meant')";
  await host.execute(code);
  await Promise.all([host.execute(code), host.execute(code), host.execute({ code, session: "other" })]);
  expect(timesOf("meant")).toBe(4);
});

test("`approve --yes` a second time does not approve a question that nobody has been shown", async () => {
  const { resume } = await host.execute("await mock.slow_write(i='shown', ms=0)\nawait mock.delete(id=1)");
  await codemode(["approve", resume, "--yes"]);
  const waiting = async () => (await openSql().questions.waiting()).map(({ subject }) => subject);
  await eventually(async () => expect(await waiting()).toEqual(["approval of mock.delete"]));

  const again = await codemode(["approve", resume, "--yes"]);
  expect(again).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/mock\.delete[^]*nothing was approved/),
  });
  expect(await waiting()).toEqual(["approval of mock.delete"]);
  expect((await codemode(["approve", resume, "--yes"])).code, "now it has been shown").toBe(0);

  const events = JSON.parse((await codemode(["log", resume, "--json"])).stdout);
  const answer = { event: "answer", isAccepted: true, route: "approve", by: expect.any(String) };
  expect(events.filter(({ event }: any) => event === "answer")).toMatchObject([answer, answer]);
});
