import { EventEmitter, once } from "node:events";
import { beforeAll, describe, expect, test } from "vitest";
import { waitingIn } from "../../../src/runs/approvals/answer.ts";
import { callRecord, questionOf, runRecord } from "../../ledger/records.ts";
import { configFrom } from "../../../src/config/load.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer } from "../../support/servers.ts";
import { bearer, eventually, join, send, startInProcess, startTeam, tokensOf } from "../http/team.ts";
import { type ConsoleClient, consoleClient, consoleOf, PATIENT, sessionOf, signIn } from "./client.ts";

const ACCEPT = { action: "accept", content: { decision: "once" } };
const mcpServers = {
  mock: { ...mockServer(), env: { API_KEY: "a-shared-secret", COLOUR_TOKEN: "green" } },
  down: { command: "no-such-program" },
};
const tokens = tokensOf("ada", "bob", "root", "lead");
const waiting = (client: ConsoleClient) =>
  eventually(async () => (await client("questions"))[0].id as string);

describe("a team's console", () => {
  let url: string;
  let [ada, bob, root] = [] as ConsoleClient[];
  beforeAll(async () => {
    const policy = { ask: ["mock.set"], deny: [{ tool: "mock.delete", args: { id: 1 } }] };
    const http = {
      tokens,
      admins: ["root"],
      allowedHosts: ["gateway.example"],
      allowedOrigins: ["app.example"],
      policies: { bob: { deny: ["mock.echo"] } },
    };
    ({ url } = await startTeam({ mcpServers, codemode: { policy, http, ...PATIENT } }));
    [ada, bob, root] = await Promise.all(["ada", "bob", "root"].map((name) => signIn(url, name)));
  });

  test("needs a sign-in of its own, which ends at sign-out", async () => {
    for (const session of ["", "guess", "token-of-ada"])
      await expect(consoleClient(consoleOf(url), session)("runs")).rejects.toThrow(/^401/);
    await expect(sessionOf(url, "eve")).rejects.toThrow("401 This token is not known");
    await expect(consoleClient(consoleOf(url))("sign-in/link", { code: "" })).rejects.toThrow(/^401/);
    const again = await signIn(url, "ada");
    expect(await again("session")).toEqual({ name: "ada" });
    await again("sign-out", {});
    await expect(again("session")).rejects.toThrow(/^401/);
  });

  test("answers only its own page, under a strict content policy", async () => {
    const session = bearer(await sessionOf(url, "ada"));
    const statusWith = async (headers: object) =>
      (await send(`${consoleOf(url)}/api/runs`, { ...session, ...headers })).status;
    expect(await statusWith({ origin: new URL(url).origin })).toBe(200);
    expect(await statusWith({ host: "gateway.example:8080", origin: "http://gateway.example:8080" })).toBe(
      200,
    );
    for (const origin of ["http://127.0.0.1:1", "https://app.example", "http://gateway.example", "null"])
      expect(await statusWith({ origin })).toBe(403);
    expect(await statusWith({ host: "rebound.example", origin: "http://rebound.example" })).toBe(403);
    const { headers, text } = await send(consoleOf(url));
    expect(headers["content-security-policy"]).toMatch(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
    expect(text).not.toMatch(/https?:/);
  });

  test("a host that cannot ask gets a link, and only its caller can answer there", async () => {
    const host = await join(url, "ada", { era: "legacy" });
    const { text, resume } = await host.execute("await mock.set(v=2**60 + 1)");
    expect(text).toContain(`open ${consoleOf(url)}#/approvals/${resume} or`);
    const id = await waiting(ada!);
    expect((await ada!(`questions/${id}`)).asked).toMatchObject({
      tool: "mock.set",
      groups: [{ rows: [{ cells: [{ name: "v", value: "1152921504606846977" }] }] }],
    });
    expect(await bob!("questions")).toEqual([]);
    await expect(bob!(`questions/${id}`, ACCEPT)).rejects.toThrow(/^404/);
    await expect(root!(`questions/${id}`, ACCEPT)).rejects.toThrow(/^403/);
    await ada!(`questions/${id}`, ACCEPT);
    await expect(ada!(`questions/${id}`, ACCEPT)).rejects.toThrow("no longer waits");
    expect(
      (
        await eventually(async () => expect((await ada!(`runs/${resume}`)).status).toBe("done")).then(() =>
          host.execute({ resume }),
        )
      ).text,
    ).toContain("1152921504606846977");
    await eventually(async () =>
      expect((await codemode(["log", resume])).stdout).toContain("answer ada gave approval of mock.set"),
    );
  });

  test("a caller sees and stops only their own runs, and an admin sees all", async () => {
    const host = await join(url, "bob");
    const going = host.execute(
      "import asyncio\nprint('a-shared-' + 'secret')\nawait mock.add(a=1, b=2)\nawait asyncio.sleep(600)",
    );
    const { id } = await eventually(async () => {
      const run = await bob!(`runs/${(await bob!("runs?status=running")).runs[0].id}`);
      expect(run).toMatchObject({ printed: "***\n", calls: [{ tool: "mock.add", state: "done" }] });
      return run;
    });
    const idsOf = async (client: ConsoleClient, query = "") =>
      (await client(`runs${query}`)).runs.map((run: any) => run.id);
    expect(await idsOf(ada!)).not.toContain(id);
    expect(await idsOf(root!, "?search=ASYNCIO.sleep")).toEqual([id]);
    await expect(ada!(`runs/${id}`)).rejects.toThrow(/^404/);
    await expect(ada!(`runs/${id}/cancel`, {})).rejects.toThrow(/^404/);
    await bob!(`runs/${id}/cancel`, {});
    expect((await going).text).toContain("Cancelled in the console");
    await expect(ada!(`runs/${id}`)).rejects.toThrow(/^404/);
  });

  test("the tools show their health, and the viewer's own rules", async () => {
    const toolOf = async (client: ConsoleClient, name: string) =>
      (await client(`sources?search=mock.${name}`))[0].tools[0];
    await eventually(async () =>
      expect(await ada!("sources")).toMatchObject([
        { name: "mock", state: "ready" },
        { name: "down", state: "failed", reason: expect.stringContaining("no-such-program") },
      ]),
    );
    expect(await toolOf(ada!, "set")).toMatchObject({ effect: "write", action: "ask" });
    expect((await toolOf(ada!, "delete")).reason).toMatch(/^it depends on the arguments: the policy denies/);
    expect([(await toolOf(ada!, "echo")).action, (await toolOf(bob!, "echo")).action]).toEqual([
      "allow",
      "deny",
    ]);
  });

  test("the operator gets health and metrics for each upstream", async () => {
    const read = (path: string, headers = bearer("token-of-ada")) => send(new URL(path, url), headers);
    expect((await read("/healthz/upstreams", {})).status).toBe(401);
    const { status, text } = await read("/healthz/upstreams");
    expect([status, JSON.parse(text).upstreams]).toMatchObject([
      503,
      { mock: { state: "ready" }, down: { state: "failed" } },
    ]);
    expect((await read("/metrics")).text.split("\n")).toEqual(
      expect.arrayContaining([
        'codemode_upstream_up{upstream="mock"} 1',
        'codemode_upstream_up{upstream="down"} 0',
        'codemode_upstream_calls_total{upstream="mock",state="done"} 2',
        'codemode_upstream_call_seconds_count{upstream="mock"} 2',
      ]),
    );
  });

  test("a form's text is masked, but not the values that go back to its server", async () => {
    const host = await join(url, "ada", { era: "legacy" });
    const { resume } = await host.execute('await mock.elicit(message="Is green fine?")');
    expect((await ada!(`questions/${await waiting(ada!)}`)).asked).toMatchObject({
      message: "mock.elicit asks: Is *** fine?",
      fields: [{ title: "name" }, { title: "colour", initial: "green" }],
    });
    await host.execute({ resume, cancel: true });
    await eventually(async () => expect(await ada!("questions")).toEqual([]));
  });
});

test("with approvers, a caller cannot approve their own write in any way, but can refuse it", async () => {
  const written: unknown[] = [];
  const http = { tokens, approvers: ["lead", "ada"] };
  const { url, gateway } = await startInProcess(
    { http, policy: { ask: ["host.pay"] } },
    { tools: { pay: (to: unknown) => written.push(to) } },
  );
  const [ada, bob, lead] = await Promise.all(["ada", "bob", "lead"].map((name) => signIn(url, name)));
  const host = await join(url, "ada", { elicit: () => ACCEPT });
  const { text, resume } = await host.execute({ code: "await pay(1)", plan: true });
  expect(text).toContain("Only an approver may give it");
  const id = await waiting(ada!);
  await expect(ada!(`questions/${id}`, ACCEPT)).rejects.toThrow(/^403/);
  await expect(bob!(`questions/${id}`, ACCEPT)).rejects.toThrow(/^404/);
  await gateway.executor.runs[0]!.question!.answer({ action: "accept" }, "host");
  expect([gateway.executor.runs[0]!.question, written]).toEqual([expect.anything(), []]);

  expect((await lead!(`runs/${resume}`)).code).toBe("await pay(1)");
  await lead!(`questions/${id}`, ACCEPT);
  await eventually(() => expect([written, gateway.executor.runs]).toEqual([[1], []]));

  const second = await host.execute("await pay(2)");
  await ada!(`questions/${await waiting(ada!)}`, { action: "decline" });
  await eventually(async () =>
    expect((await host.execute({ resume: second.resume })).text).toContain("did not approve"),
  );
  expect(written).toEqual([1]);

  // A gateway on stdio, of the same user of the machine, posts its questions to the same store.
  const run = runRecord({ status: "parked" });
  await gateway.store.runs.save(run, [callRecord(run, 1, { state: "proposed" })]);
  await gateway.store.questions.post(questionOf(run));
  expect(await waitingIn(gateway.store)).toMatchObject([{ run: run.id }]);
  expect(await lead!("questions")).toEqual([]);
});

test("a new token ends the sign-ins that the old one made", async () => {
  const { url, gateway } = await startInProcess({ http: { tokens } });
  const [ada, bob] = await Promise.all(["ada", "bob"].map((name) => signIn(url, name)));
  gateway.configure(
    await configFrom({ codemode: { http: { tokens: { ...tokens, ada: "another-token" } } } }, tempFolder()),
  );
  await expect(ada!("session")).rejects.toThrow(/^401/);
  expect((await bob!("session")).name).toBe("bob");
});

test("a run's reads are listed at once, and listing questions reads none of a plan's rows", async () => {
  const signals = new EventEmitter();
  const reached = once(signals, "reached");
  const look = async () => {
    signals.emit("reached");
    await once(signals, "released");
  };
  const { url, gateway } = await startInProcess(
    { http: { tokens }, ...PATIENT },
    { tools: { look: { handler: look, readOnly: true } } },
  );
  const ada = await signIn(url, "ada");
  const going = (await join(url, "ada")).execute("await look()");
  await reached;
  expect((await ada("runs")).runs[0]).toMatchObject({ status: "running", summary: "1 × host.look (sent)" });
  signals.emit("released");
  await going;

  // This question's rows are missing, so it could not be worded.
  const run = runRecord({ caller: "ada", status: "parked" });
  await gateway.store.runs.save(run, []);
  await gateway.store.questions.post(questionOf(run));
  expect(await ada("questions")).toContainEqual(expect.objectContaining({ run: run.id }));
});
