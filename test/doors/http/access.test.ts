// What an edit that takes access away does on the gateway that gets it.
import { readdirSync } from "node:fs";
import { request } from "node:http";
import { text as readAll } from "node:stream/consumers";
import { ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, type MockInstance, onTestFinished, test, vi } from "vitest";
import { SignIns } from "../../../src/doors/console/sign-ins.ts";
import { serve } from "../../sources/mcp/web.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { consoleOf, sessionOf, signIn } from "../console/client.ts";
import { startEditable, startIssuer } from "./editable.ts";
import { bearer, eventually, join, tokensOf } from "./team.ts";

const ENDED = "This caller's access has ended: an edit to the gateway's config";
const HOLDS = "await hold()\nawait put(row='late')";

const { jwt, sign } = await startIssuer();
const mounted = tempFolder();
const everyone = { tokens: tokensOf("ada", "bo"), jwt, approvers: ["bo"] };
const withoutAda = { ...everyone, tokens: tokensOf("bo") };
const web = await serve(async ({ url }, response) => {
  team.written.push(url);
  await team.hooks.onWrite(url);
  response.end();
});
const team = await startEditable(everyone, {
  mounts: { out: { path: mounted, mode: "rw" } },
  allowNet: [`127.0.0.1:${web.port}`],
  maxConcurrentCalls: 2,
});
const { store, executor } = team.gateway;
const bo = await signIn(team.url, "bo");

async function reset(): Promise<void> {
  await team.edit(everyone);
  team.written.length = 0;
  team.hooks.onWrite = () => {};
}

/** Sends half of a body, and waits until the gateway has `checked` the request. The result sends the rest. */
async function sendSlowly(url: string, token: string, body: object, checked: MockInstance) {
  onTestFinished(() => checked.mockRestore());
  const types = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const slow = request(url, { method: "POST", headers: { ...types, ...bearer(token) } });
  const reply = new Promise<string>((resolve) => slow.on("response", (each) => resolve(readAll(each))));
  const text = JSON.stringify(body);
  slow.on("error", () => {}).write(text.slice(0, 10));
  await eventually(() => expect(checked).toHaveBeenCalled());
  return () => (slow.end(text.slice(10)), reply);
}

describe("a token is removed", () => {
  test("runs that write, wait in line or are parked all stop, and another caller's goes on", async () => {
    const [ada, other] = [await join(team.url, "ada"), await join(team.url, "bo")];
    const othersRun = other.execute("await hold()\n'untouched'");
    const releaseOther = await team.held();
    const parked = await ada.execute({ code: "await send(row='asked')", session: "parked" });
    const writing = ada.execute(
      "print('a secret')\nawait hold()\nfor row in range(25):\n    await put(row=row)",
    );
    const release = await team.held();
    const queued = ada.execute("await put(row='queued')");
    await eventually(() => expect(executor.runs).toHaveLength(4));
    const pids = executor.caller("ada").liveSessions.map(({ pid }) => pid!);

    team.hooks.onWrite = (row) => row === 2 && team.edit(withoutAda);
    release();
    const { text, isError } = await writing;
    expect(isError).toBe(true);
    expect(text).toContain(ENDED);
    expect(text).toMatch(/2 writes finished: #\d+ host.put\(row=0\), #\d+ host.put\(row=1\)/);
    expect(text).not.toMatch(/a secret|host\.hold|resume=/);
    expect((await queued).text).toContain(ENDED);

    await eventually(async () => expect(await bo("questions")).toEqual([]));
    expect((await codemode(["approve", parked.resume, "--yes"])).stderr).toContain("is not parked");
    expect((await store.jobs.show(parked.resume))?.last.account.error?.message).toContain(ENDED);
    expect((await codemode(["log", "--json"])).stdout).toContain(ENDED);
    await eventually(() => pids.forEach((pid) => expect(() => process.kill(pid, 0)).toThrow("ESRCH")));
    expect(team.logs).toContainEqual({ message: "removed", caller: "ada", cause: "edit", runs: 3 });

    expect((await team.ping("token-of-ada")).text).toContain("This token is not known");

    releaseOther();
    expect((await othersRun).text).toMatch(/^untouched/);
    expect(team.written).toEqual([0, 1, 2]);
  });

  test("the rest of an approved plan is not sent", async () => {
    await reset();
    const ada = await join(team.url, "ada");
    const code = "for row in range(5):\n    await send(row=row)";
    const { resume } = await ada.execute({ code, plan: true });
    team.hooks.onWrite = (row) => row === 1 && team.edit(withoutAda);
    await codemode(["approve", resume, "--yes"]);
    await eventually(async () => expect((await store.jobs.show(resume))?.last.status).toBe("failed"));
    expect(team.written).toEqual([0, 1]);
  });

  test.each([
    ["a server's queue", "put(row=f'/{row}')"],
    ["pyfetch", `pyfetch(f'${web.origin}/{row}', method='POST')`],
  ])("the writes that wait in %s are not sent", async (_, write) => {
    await reset();
    team.hooks.onWrite = () => new Promise(() => {});
    const imports = "import asyncio\nfrom pyodide.http import pyfetch";
    const ada = await join(team.url, "ada");
    const reply = ada.execute(`${imports}\nawait asyncio.gather(*[${write} for row in range(6)])`);
    await eventually(() => expect(team.written).toHaveLength(2));
    await team.edit(withoutAda);
    expect((await reply).text).toContain("2 writes with an unknown outcome");
    expect(team.written).toHaveLength(2);
  });

  test("a task that catches its interrupt writes no file", async () => {
    await reset();
    const { client } = await join(team.url, "ada", { era: "legacy" });
    const code = "try:\n    await hold()\nfinally:\n    open('/mnt/out/late', 'w').close()";
    const params = { name: "execute_code", arguments: { code: `print('a secret')\n${code}` }, task: {} };

    const { task } = await client.request({ method: "tools/call", params }, ResultSchema);
    await team.held();
    const { watchers } = executor.runs[0]!;
    const before = watchers.size;
    const result = client.request({ method: "tasks/result", params: { taskId: task.taskId } }, ResultSchema);
    await eventually(() => expect(watchers.size).toBeGreaterThan(before));

    await team.edit(withoutAda);
    expect((await result).content).toEqual([{ type: "text", text: expect.stringMatching(`^${ENDED}`) }]);
    expect(readdirSync(mounted)).toEqual([]);
  });

  test("a stream ends, and a request whose body was still arriving starts nothing", async () => {
    await reset();
    const stream = await (await join(team.url, "ada")).client.listen({ toolsListChanged: true });
    const call = { name: "execute_code", arguments: { code: "await put(row=1)" } };
    const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: call };
    const finish = await sendSlowly(team.url, "token-of-ada", body, vi.spyOn(executor, "serve"));

    await team.edit(withoutAda);
    expect(await finish()).toContain(ENDED);
    await stream.closed;
    expect(executor.runs).toHaveLength(0);
  });

  test("an approver whose answer was still arriving approves nothing", async () => {
    await reset();
    const { resume } = await (await join(team.url, "ada")).execute("await send(row=1)");
    const [{ id }] = await bo("questions");
    const session = await sessionOf(team.url, "bo");
    const url = `${consoleOf(team.url)}/api/questions/${id}`;
    const finish = await sendSlowly(
      url,
      session,
      { action: "accept" },
      vi.spyOn(SignIns.prototype, "viewerOf"),
    );

    await team.edit({ ...everyone, tokens: tokensOf("ada") });
    expect(await finish()).toContain("You are not signed in");
    expect((await store.jobs.show(resume))?.last.status).toBe("parked");
    await team.edit(withoutAda);
  });
});

test("when a token is replaced, the runs that it began stop, and the new one can resume them", async () => {
  await reset();
  const code = "await put(row=1)\nawait hold()\nawait put(row=2)";
  const reply = (await join(team.url, "ada")).execute(code);
  await team.held();
  const { id } = executor.runs[0]!;
  await team.edit({ ...everyone, tokens: { ...everyone.tokens, ada: "the-new-token-of-ada" } });
  expect((await reply).text).toContain(ENDED);

  const resumed = (await join(team.url, undefined, { token: "the-new-token-of-ada" })).execute({
    code,
    resume: id,
  });
  (await team.held())();
  expect((await resumed).isError).toBe(false);
  expect(team.written).toEqual([1, 2]);
});

describe("a JWT caller's run", () => {
  test.each([
    ["the provider is removed", { jwt: undefined }],
    ["the issuer changes", { jwt: { ...jwt, issuer: `${jwt.issuer}/other` } }],
    ["the audience changes", { jwt: { ...jwt, audience: "other" } }],
    ["another claim names callers", { jwt: { ...jwt, callerClaim: "email" } }],
    ["their name gets a token", { tokens: tokensOf("ada", "bo", "cy") }],
  ])("stops when %s", async (_, change) => {
    await reset();
    const reply = (await join(team.url, undefined, { token: await sign("cy") })).execute(HOLDS);
    await team.held();
    await team.edit(JSON.parse(JSON.stringify({ ...everyone, ...change })));
    expect((await reply).text).toContain(ENDED);
    expect(team.written).toEqual([]);
  });

  test("goes on when the JWT expires, or an edit leaves the provider as it was", async () => {
    await reset();
    const token = await sign("cy", { exp: Date.now() / 1000 + 60 });
    const reply = (await join(team.url, undefined, { token })).execute(HOLDS);
    const release = await team.held();
    vi.setSystemTime(Date.now() + 100_000);
    const { text } = await team.ping(token).finally(() => vi.useRealTimers());
    expect(text).toContain("expired");
    await team.edit({ ...withoutAda, jwt: { ...jwt, callerClaim: "sub" } });
    release();
    expect((await reply).isError).toBe(false);
    expect(team.written).toEqual(["late"]);
  });
});

test("the first token stops the runs of hosts that had needed none, and the last takes its own with it", async () => {
  const open = await startEditable({}, { store: "memory" });
  const unnamed = (await join(open.url, undefined)).execute(HOLDS);
  await open.held();
  await open.edit({ tokens: tokensOf("ada") });
  expect((await unnamed).text).toContain("the gateway now requires authentication");

  const named = (await join(open.url, "ada")).execute(HOLDS);
  await open.held();
  await open.edit({});
  expect((await named).text).toContain(ENDED);
  expect(open.written).toEqual([]);
});
