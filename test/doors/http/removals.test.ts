// How a removal reaches the other gateways of a store. These share the SQLite file; the replica suite has PostgreSQL.
import { describe, expect, onTestFinished, test } from "vitest";
import { CodeMode, PythonSandbox } from "../../../src/index.ts";
import { removeCaller } from "../../../src/ledger/removals/remove-caller.ts";
import { answer, waitingIn } from "../../../src/runs/approvals/answer.ts";
import { tempFolder } from "../../support/folders.ts";
import { signIn } from "../console/client.ts";
import { startEditable, startIssuer } from "./editable.ts";
import { bearer, eventually, join, PING, send, tokensOf } from "./team.ts";

type Team = Awaited<ReturnType<typeof startEditable>>;

const HOLDS = "await hold()\nawait put(row='late')";

const { jwt, sign } = await startIssuer();
const http = { tokens: tokensOf("ada", "bo"), jwt };
const withoutAda = { ...http, tokens: tokensOf("bo") };
const [a, b] = [await startEditable(http), await startEditable(http)];
const { store } = a.gateway;

const untilStatus = (team: Team, token: string, status: number) =>
  eventually(async () => expect((await team.ping(token)).status).toBe(status));

async function putBack(): Promise<void> {
  await a.edit(http);
  await untilStatus(b, "token-of-ada", 200);
}

describe("an edit that reaches one gateway", () => {
  test("stops the runs and sign-ins on the other, until the token is put back", async () => {
    const page = await signIn(b.url, "ada");
    const reply = (await join(b.url, "ada")).execute(HOLDS);
    await b.held();
    await a.edit(withoutAda);
    expect((await reply).text).toContain("an edit to another replica's config");
    expect((await b.ping("token-of-ada")).text).toContain("no longer accepted");
    await expect(page("runs")).rejects.toThrow("401");
    expect((await store.removals.read()).text).not.toMatch(/ada|token-of/);

    await b.edit({ ...http, admins: ["bo"] });
    expect((await b.ping("token-of-ada")).status).toBe(401);
    expect((await b.ping("token-of-bo")).status).toBe(200);
    await putBack();
  });

  test("holds for the next write of a gateway that hears of no changes", async () => {
    const deaf = await startEditable({});
    const { read, confirm, leave, change } = deaf.gateway.store.removals;
    const removals = { read, confirm, leave, change, watch: async () => () => {} };
    Object.assign(deaf.gateway.store, { removals });
    await deaf.edit(http);
    const reply = (await join(deaf.url, "ada")).execute(HOLDS);
    const release = await deaf.held();
    await a.edit(withoutAda);
    await untilStatus(b, "token-of-ada", 401);
    release();
    expect((await reply).text).toContain("access has ended");
    expect(deaf.written).toEqual([]);
    await deaf.server.close();
    await putBack();
  });

  test.each([
    ["removes the provider", { tokens: http.tokens }],
    ["gives a JWT's name a token", { jwt, tokens: tokensOf("ada", "bo", "cy") }],
  ])("and %s holds on the other too", async (_, edited) => {
    const token = await sign("cy");
    await a.edit(edited);
    await untilStatus(b, token, 401);
    await a.edit(http);
    await untilStatus(b, token, 200);
  });

  test("gives way to a later start with the token, on all gateways", async () => {
    await a.edit(withoutAda);
    await untilStatus(b, "token-of-ada", 401);
    const restarted = await startEditable(http);
    await untilStatus(b, "token-of-ada", 200);
    expect((await restarted.ping("token-of-ada")).status).toBe(200);
    expect((await a.ping("token-of-ada")).status).toBe(401);
    await restarted.server.close();
    await putBack();
  });

  test("leaves an unrelated gateway's caller of the same name alone", async () => {
    const token = "another-token-of-ada";
    const unrelated = await startEditable({ tokens: { ada: token } });
    const reply = (await join(unrelated.url, undefined, { token })).execute(HOLDS);
    const release = await unrelated.held();
    await a.edit(withoutAda);
    await untilStatus(b, "token-of-ada", 401);
    release();
    expect((await reply).isError).toBe(false);
    await unrelated.server.close();
    await putBack();
  });
});

test("a library object that closes takes its tokens from its own gateway alone", async () => {
  await using sandbox = new PythonSandbox();
  await using serving = new CodeMode({ sandbox, config: { mcpServers: {}, codemode: { http: withoutAda } } });
  const joined = new CodeMode({ sandbox, config: { mcpServers: {}, codemode: { http } } });
  await joined.gateway;
  const server = await serving.serveHttp({ port: 0 });
  const reply = (await join(server.url, "ada")).execute("import asyncio\nawait asyncio.sleep(100)");
  await eventually(async () => expect((await serving.gateway).executor.runs).toHaveLength(1));

  await joined.close();
  expect((await reply).text).toContain("access has ended");
  expect((await send(server.url, bearer("token-of-ada"), PING)).status).toBe(401);
  await server.close();
  // A write looks at the store first.
  expect((await (await join(b.url, "ada")).execute("await put(row=1)")).isError).toBe(false);
});

test("a restart without a token withdraws the questions of its interrupted runs, and no others", async () => {
  const config = { mcpServers: {}, codemode: {} };
  const start = (tokens: Record<string, string>, cwd: string) =>
    startEditable(
      {},
      {},
      { cwd, config: "team.json", settings: { http: { tokens }, policy: { ask: ["host.send"] } } },
    );
  const [own, unrelated] = [tempFolder({ "team.json": config }), tempFolder({ "team.json": config })];
  async function interrupted(cwd: string, ...names: string[]): Promise<string[]> {
    const team = await start(tokensOf(...names), cwd);
    const park = async (name: string) =>
      (await (await join(team.url, name)).execute("await send(row=1)")).resume;
    const runs = await Promise.all(names.map(park));
    await team.server.close();
    await team.gateway.close();
    return runs;
  }
  const [, ofEve] = await interrupted(own, "dee", "eve");
  const [ofOtherDee] = await interrupted(unrelated, "dee");
  const waiting = async () => (await store.questions.waiting()).map(({ run }) => run);
  expect(await waiting()).toHaveLength(3);

  const restarted = await start(tokensOf("eve"), own);
  await eventually(async () => expect(await waiting()).toEqual([ofEve, ofOtherDee]));
  await restarted.server.close();
});

test("an approval of an interrupted run holds for the token that asked, and not for the name's next one", async () => {
  const before = await startEditable({ tokens: tokensOf("fay", "gil") });
  const park = async (name: string) =>
    (await (await join(before.url, name)).execute(`await send(row="${name}")`)).resume;
  const [ofFay, ofGil] = [await park("fay"), await park("gil")];
  await before.server.close();
  await before.gateway.close();
  for (const asked of await waitingIn(store))
    if ([ofFay, ofGil].includes(asked.run)) await answer(asked, { action: "accept" }, { route: "approve" });

  const after = await startEditable({ tokens: { ...tokensOf("fay"), gil: "token-of-newcomer" } });
  onTestFinished(() => after.server.close());
  await (await join(after.url, "fay")).execute({ resume: ofFay });
  expect((await (await join(after.url, "newcomer")).execute({ resume: ofGil })).text).toContain("Parked");
  expect(after.written).toEqual(["fay"]);
});

describe("a removal by name", () => {
  test("has ended the name's runs and sandboxes before its data is deleted, and keeps it out meanwhile", async () => {
    const reply = (await join(b.url, "ada")).execute(HOLDS);
    await b.held();
    const [{ id }, { pid }] = [
      b.gateway.executor.runs[0]!,
      b.gateway.executor.caller("ada").liveSessions[0]!,
    ];
    await removeCaller(store, "ada", async () => {
      expect(b.gateway.executor.callers.map(({ name }) => name)).not.toContain("ada");
      expect((await store.jobs.show(id))?.last.status).toBe("failed");
      expect(() => process.kill(pid!, 0)).toThrow("ESRCH");
      expect((await a.ping("token-of-ada")).status).toBe(503);
      expect((await a.ping("token-of-bo")).status).toBe(200);
    });
    expect((await reply).text).toContain("the operator has removed them");
    expect((await b.ping("token-of-ada")).status).toBe(200);
  });

  test("refuses the JWTs from before it, also on a gateway that starts later", async () => {
    const [old, undated] = [await sign("cy"), await sign("cy", { iat: undefined })];
    await removeCaller(store, "cy", async () => {});
    const later = await startEditable(http);
    onTestFinished(() => later.server.close());
    for (const team of [b, later]) {
      expect((await team.ping(old)).text).toMatch(
        /issued before the operator removed your access. Sign in again/,
      );
      expect((await team.ping(undated)).status).toBe(401);
      expect((await team.ping(await sign("cy"))).status).toBe(200);
      expect((await team.ping(await sign("dee", { iat: 1 }))).status).toBe(200);
    }
  });
});
