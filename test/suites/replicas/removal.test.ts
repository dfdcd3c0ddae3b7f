// Two replicas on one PostgreSQL, each with its own copy of the config. Only the first one's copy is ever edited.
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { signIn } from "../../doors/console/client.ts";
import { bearer, eventually, join, PING, send, startTeam, tokensOf } from "../../doors/http/team.ts";
import { rowsIn } from "../../e2e/kills.ts";
import { project } from "../../e2e/restarting.ts";
import { tempFolder } from "../../support/folders.ts";
import { newDatabase, pgCtl } from "./postgres.ts";

const http = { tokens: tokensOf("ada", "bo"), approvers: ["bo"] };
const patient = { timeout: 120, replyWithin: 120 };
const { config, rowsFile } = project({
  store: await newDatabase(),
  http,
  ...patient,
  policy: { ask: ["mock.set"] },
});
const start = () => startTeam(config, { XDG_STATE_HOME: tempFolder() });
const [edited, stale] = await Promise.all([start(), start()]);

function editTo(...names: string[]): void {
  const codemode = { ...config.codemode, http: { ...http, tokens: tokensOf(...names) } };
  writeFileSync(`${edited.folder}/.mcp.json`, JSON.stringify({ ...config, codemode }));
}

const untilAdaGets = (url: string, status: number) =>
  eventually(async () => expect((await send(url, bearer("token-of-ada"), PING)).status).toBe(status));

test("a caller is removed on one replica while their script writes through the other", async () => {
  const [ada, approver] = [await join(stale.url, "ada"), await signIn(edited.url, "bo")];
  const parked = await ada.execute({ code: "await mock.set(v=1)", session: "parked" });
  expect(await approver("questions")).toHaveLength(1);
  const writing = ada.execute(
    "import asyncio\nfor row in range(2000):\n    await mock.append(row=row)\n    await asyncio.sleep(0.05)",
  );
  await eventually(() => expect(rowsIn(rowsFile).length).toBeGreaterThan(2));

  editTo("bo");
  const { text } = await writing;
  expect(text).toContain("This caller's access has ended: an edit to another replica's config");
  // One more may have been on its way, and then the reply says that its outcome is unknown.
  const told = Number(/(\d+) writes finished/.exec(text)?.[1]);
  const mayHaveLeft = text.includes("1 write with an unknown outcome") ? [told, told + 1] : [told];
  await eventually(async () => expect(await approver("questions")).toEqual([]));
  await eventually(() =>
    expect(stale.logs).toContainEqual(expect.objectContaining({ run: parked.resume, outcome: "cancelled" })),
  );
  expect((await send(stale.url, bearer("token-of-ada"), PING)).status).toBe(401);
  expect((await (await join(stale.url, "bo")).execute("await mock.add(a=1, b=1)")).text).toContain(
    '{"sum": 2}',
  );
  expect(mayHaveLeft).toContain(rowsIn(rowsFile).length);

  editTo("ada", "bo");
  await untilAdaGets(stale.url, 200);
});

test("while the database is down the edited replica stops the caller, and the other follows when it is back", async () => {
  await untilAdaGets(edited.url, 200);
  const reply = (await join(edited.url, "ada")).execute("import asyncio\nawait asyncio.sleep(100)");
  const metrics = new URL("/metrics", edited.url);
  await eventually(async () =>
    expect((await send(metrics, bearer("token-of-bo"))).text).toMatch(/^codemode_runs 1$/m),
  );
  await pgCtl("stop --mode=immediate");
  try {
    editTo("bo");
    expect((await reply).text).toContain("This caller's access has ended");
  } finally {
    await pgCtl("start");
  }
  await untilAdaGets(stale.url, 401);
});
