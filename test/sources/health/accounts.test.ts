import { writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import { RunStore } from "../../../src/ledger/store.ts";
import { SECRET_KEY, signIn } from "../../doors/console/client.ts";
import { bearer, eventually, join, send, startTeam, tokensOf } from "../../doors/http/team.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer } from "../../support/servers.ts";
import { protectedServer, returnAddress } from "../auth/issuer.ts";
import { answering, API, BAD_KEY, GOOD_KEY, Service } from "./stage.ts";

const service = await Service.start();
service.checksKey = "calls";
const crm = await protectedServer();
const own = { credentials: "caller", headers: { Authorization: "Bearer ${caller:KEY}" } };
// A server that checks its key as it starts.
const guard = `if (process.env.KEY !== "${GOOD_KEY}") { console.error("no " + process.env.KEY); process.exit(1); }`;
const folder = tempFolder({ "api.json": API, "guard.cjs": guard });
const { command, args } = mockServer();
const config = {
  mcpServers: {
    web: { url: `${service.origin}/mcp`, type: "http", ...own },
    crm: { url: crm.url, credentials: "caller" },
    local: {
      command,
      args: ["-r", joinPath(folder, "guard.cjs"), ...args],
      credentials: "caller",
      env: { KEY: "${caller:KEY}" },
    },
  },
  codemode: {
    apis: { api: { openapi: joinPath(folder, "api.json"), baseUrl: `${service.origin}/api`, ...own } },
    callerConnectionTimeout: 0.05,
    http: { tokens: tokensOf("ada", "bob", "monitor"), secretKeys: [SECRET_KEY] },
  },
};
const team = await startTeam(config);
const [ada, bob] = await Promise.all([join(team.url, "ada"), join(team.url, "bob")]);
const [adaPage, bobPage] = await Promise.all([signIn(team.url, "ada"), signIn(team.url, "bob")]);

const read = (path: string, name: string, url = team.url) =>
  send(new URL(path, url), bearer(`token-of-${name}`));
async function healthFor(name: string, server: string, url?: string) {
  const { status, text } = await read("/healthz/upstreams", name, url);
  return { status, ...JSON.parse(text).upstreams[server] };
}
const metrics = async () => (await read("/metrics", "monitor")).text.split("\n");
const accountOf = async (page: typeof adaPage, server: string) =>
  (await page("accounts")).find((each: any) => each.server === server);
const connect = (page: typeof adaPage, server: string, KEY: string) =>
  page("accounts/values", { server, values: { KEY } });
const untilClosed = (server: string) =>
  eventually(async () => expect((await healthFor("monitor", server)).connections).toBe(0));

test.each(["web", "api"])(
  "a key that %s refuses is refused for its caller alone, until they connect again",
  async (server) => {
    await connect(adaPage, server, BAD_KEY);
    await connect(bobPage, server, GOOD_KEY);
    expect((await accountOf(adaPage, server)).key).toBeUndefined();
    await bob.execute(`await ${server}.read()`);
    await ada.execute(`await ${server}.read()`);
    await untilClosed(server);

    const { key } = await accountOf(adaPage, server);
    expect(key).toMatchObject({
      state: "refused",
      reason: expect.stringContaining("Connect your account again"),
    });
    expect(await adaPage("sources")).toContainEqual(expect.objectContaining({ name: server, ...key }));
    expect(await healthFor("ada", server)).toMatchObject({ status: 503, state: "refused", at: key.at });
    expect(await healthFor("bob", server)).toMatchObject({ status: 200, state: "ready" });
    expect(await healthFor("monitor", server)).toMatchObject({
      status: 200,
      state: "for each caller",
      refusedAccounts: 1,
    });
    expect(await metrics()).toEqual(
      expect.arrayContaining([
        `codemode_upstream_up{upstream="${server}"} 1`,
        `codemode_refused_accounts{upstream="${server}"} 1`,
      ]),
    );

    await connect(adaPage, server, GOOD_KEY);
    expect((await accountOf(adaPage, server)).key).toBeUndefined();
    expect(await healthFor("ada", server)).toMatchObject({ status: 200, refusedAccounts: 0 });
  },
);

test("a start does not show that a key works", async () => {
  await connect(adaPage, "web", BAD_KEY);
  await adaPage("sources/check", { server: "web" });
  expect(await healthFor("ada", "web")).toMatchObject({ state: "reachable" });
  expect((await accountOf(adaPage, "web")).key).toBeUndefined();
});

test("another gateway of the store knows of a refusal, doctor says whose it is, and a good call ends it for all", async () => {
  await ada.execute("await web.read()");
  const [other, doctor] = await Promise.all([
    startTeam(config),
    codemode(["doctor", "--json"], { cwd: team.folder }),
  ]);
  const { at } = await healthFor("ada", "web");
  expect(await healthFor("ada", "web", other.url)).toMatchObject({ state: "refused", at });
  const checkup = JSON.parse(doctor.stdout);
  expect(checkup.servers[0]).toMatchObject({ name: "web", refusedAccounts: [{ caller: "ada", at }] });
  expect(checkup.warnings).toContainEqual(expect.stringContaining('refused the account of "ada"'));

  service.key = BAD_KEY;
  await ada.execute("await web.read()");
  service.key = GOOD_KEY;
  expect(await healthFor("ada", "web", other.url)).toMatchObject({ state: "ready", refusedAccounts: 0 });
  await other.stop();
});

test.each(["web", "api"])(
  "%s is down for everyone once one caller finds it down, without what it told that caller",
  async (server) => {
    service.trouble = answering(503, `No backend for ${GOOD_KEY}, the account of bob`);
    await bob.execute(`await ${server}.read()`);
    await untilClosed(server);
    for (const name of ["ada", "monitor"]) {
      const health = await healthFor(name, server);
      expect(health).toMatchObject({ status: 503, reason: expect.stringContaining("HTTP 503") });
      expect(health.reason).not.toContain("bob");
    }
    expect((await healthFor("bob", server)).reason).not.toContain(GOOD_KEY);
    expect(await metrics()).toContain(`codemode_upstream_up{upstream="${server}"} 0`);

    service.trouble = undefined;
    await adaPage("sources/check", { server });
    expect(await healthFor("bob", server)).toMatchObject({ status: 200, state: "ready" });
  },
);

test("calls that go on as before write nothing to the account", async () => {
  const store = new RunStore(undefined, () => DEFAULT_SETTINGS);
  const rows = async () =>
    Promise.all((await store.vault.keys("account ")).map((key) => store.vault.read(key)));
  await connect(bobPage, "web", GOOD_KEY);
  await bob.execute("await web.read()");
  const before = await rows();
  expect((await bob.execute("len([await web.read() for _ in range(5)])")).text).toMatch(/^5/);
  expect(await rows()).toEqual(before);
  expect(before.length).toBeGreaterThan(0);
  await store.close();
});

test("an issuer that is down refuses no account, and what it said to one caller is not shown to others", async () => {
  const back = new URL(await returnAddress(await adaPage("accounts/begin", { server: "crm" })));
  await adaPage("accounts/complete", { query: back.search });
  crm.accessTokens.clear();
  crm.onRefresh = async () => 503;
  await ada.execute("await crm.echo()");
  crm.onRefresh = async () => {};
  const forAll = await healthFor("monitor", "crm");
  expect(forAll).toMatchObject({ status: 503, refusedAccounts: 0 });
  expect(forAll.reason).not.toContain("busy");
  expect((await healthFor("ada", "crm")).reason).toContain("busy");
});

test("a login that its issuer has ended is refused, and disconnecting forgets that", async () => {
  const back = new URL(await returnAddress(await adaPage("accounts/begin", { server: "crm" })));
  await adaPage("accounts/complete", { query: back.search });
  await ada.execute("await crm.echo()");
  expect((await accountOf(adaPage, "crm")).key.state).toBe("ready");
  crm.accessTokens.clear();
  crm.refreshTokens.clear();
  await ada.execute("await crm.echo()");
  expect((await accountOf(adaPage, "crm")).key.state).toBe("refused");
  expect(await healthFor("monitor", "crm")).toMatchObject({ status: 200, refusedAccounts: 1 });
  await adaPage("accounts/disconnect", { server: "crm" });
  expect(await healthFor("ada", "crm")).toMatchObject({ state: "for each caller", refusedAccounts: 0 });
});

test("a program that a new key does not start is down for that caller, and for all once a second key fails too", async () => {
  await connect(adaPage, "local", BAD_KEY);
  await ada.execute("await local.echo()");
  expect(await healthFor("ada", "local")).toMatchObject({
    state: "failed",
    reason: expect.stringContaining("no ***"),
  });
  expect(await healthFor("monitor", "local")).toMatchObject({ status: 200, state: "for each caller" });

  await connect(adaPage, "local", `${BAD_KEY}-too`);
  await ada.execute("await local.echo()");
  expect(await healthFor("monitor", "local")).toMatchObject({ status: 200, state: "for each caller" });

  writeFileSync(joinPath(folder, "guard.cjs"), "process.exit(1)");
  await connect(bobPage, "local", GOOD_KEY);
  await bob.execute("await local.echo()");
  expect(await healthFor("monitor", "local")).toMatchObject({ status: 503, state: "failed" });
});
