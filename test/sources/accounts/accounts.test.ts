import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { configFrom } from "../../../src/config/load.ts";
import { isAlive } from "../../../src/platform/lock.ts";
import { AccountStore, resealAccounts } from "../../../src/state/accounts.ts";
import { openSql } from "../../ledger/records.ts";
import { sqliteFile } from "../../../src/ledger/store.ts";
import { consoleOf, SECRET_KEY, signIn } from "../../doors/console/client.ts";
import { eventually, join, startTeam, tokensOf } from "../../doors/http/team.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer, serverConfig } from "../../support/servers.ts";

const KEY = "${caller:KEY}";
const local = { ...mockServer(), credentials: "caller", env: { API_KEY: KEY } };
const remote = { url: "https://crm.example/mcp", credentials: "caller" };
const http = { tokens: tokensOf("ada", "bob"), secretKeys: [SECRET_KEY] };

describe("an entry", () => {
  const problemOf = async (entry: object) =>
    (await configFrom({ mcpServers: { crm: entry } }, tempFolder())).problems[0]?.message;

  test.each<[object, string]>([
    [{ ...local, args: [KEY] }, "may stand only in"],
    [{ ...local, args: ["${API_KEY}"] }, "may stand only in"],
    [{ ...local, cwd: KEY }, "may stand only in"],
    [{ ...remote, url: `https://crm.example/${KEY}` }, "may stand only in"],
    [{ ...remote, headersHelper: `echo ${KEY}` }, "may stand only in"],
    [{ ...remote, oauth: { clientId: KEY } }, "may stand only in"],
    [{ ...remote, headers: { Host: KEY } }, "could choose"],
    [{ ...local, env: { DATABASE: `postgres://${KEY}@db` } }, "could choose"],
    ...[
      "NODE_OPTIONS",
      "LD_PRELOAD",
      "Path",
      "PYTHONSTARTUP",
      "BASH_ENV",
      "GIT_SSH",
      "HTTPS_PROXY",
      "npm_config_registry",
    ].map((name): [object, string] => [{ ...local, env: { [name]: KEY } }, "could choose"]),
    [{ ...local, env: { API_KEY: "${caller:KEY:-shared}" } }, "has no default"],
    [{ ...local, credentials: undefined }, 'Add "credentials": "caller"'],
    [{ ...remote, credentials: "user" }, 'must be "caller"'],
    [{ url: remote.url, credential: "caller" }, 'Write "credentials"'],
    [{ ...local, env: {} }, "needs a value of each caller"],
    [{ ...remote, headers: { Authorization: "Bearer shared" } }, "all callers would share"],
  ])("%j is refused", async (entry, message) => expect(await problemOf(entry)).toContain(message));

  test.each([
    local,
    remote,
    { ...local, env: { NPM_TOKEN: KEY, JIRA_USER: "${caller:USER}" } },
    { ...remote, headers: { "X-Key": KEY } },
  ])("%j loads", async (entry) => expect(await problemOf(entry)).toBeUndefined());
});

describe("a stored account", () => {
  const entry = serverConfig("crm", mockServer());
  const [older, newer] = [SECRET_KEY, "n".repeat(32)];

  test("opens for its caller and its server alone, and survives a change of key", async () => {
    const vault = openSql("memory").vault;
    const storeOf = (keys: string[], caller = "ada", own = entry) =>
      new AccountStore(vault, () => keys, caller, own);
    await storeOf([older]).update(() => ({ values: { KEY: "hers" } }));
    await vault.write(storeOf([older], "bob").key, (await vault.read(storeOf([older]).key))!);
    expect(await storeOf([older], "bob").read()).toEqual({});
    expect(await storeOf([older], "ada", serverConfig("crm", { command: "other", args: [] })).read()).toEqual(
      {},
    );
    expect(await storeOf([newer]).read()).toEqual({});
    expect(await resealAccounts(vault, [newer, older])).toEqual({ resealed: 1, unreadable: 1 });
    expect([await storeOf([newer]).read(), await storeOf([older]).read()]).toEqual([
      { values: { KEY: "hers" } },
      {},
    ]);
  });
});

test("each caller's server gets their own key, as they entered it, and no secret of the gateway", async () => {
  const settings = { http: { ...http, secretKeys: ["${TEAM_KEY}"] }, maxCallerConnections: 1 };
  const { url, folder } = await startTeam(
    { mcpServers: { crm: local }, codemode: settings },
    { TEAM_KEY: SECRET_KEY },
  );
  const [ada, bob] = await Promise.all([join(url, "ada"), join(url, "bob", { era: "legacy" })]);
  const [adaPage, bobPage] = await Promise.all([signIn(url, "ada"), signIn(url, "bob")]);
  const read = (name = "API_KEY") => `(await crm.env(name="${name}"))["value"]`;
  const link = `${consoleOf(url)}#/accounts/crm`;
  expect((await ada.execute(read())).text).toContain(link);
  expect((await ada.execute('await codemode.search("variable")')).text).toContain(link);

  await expect(adaPage("accounts/values", { server: "crm", values: { KEY: "a\nb" } })).rejects.toThrow(
    "line break",
  );
  await expect(adaPage("accounts/values", { server: "crm", values: {} })).rejects.toThrow("KEY is empty");
  const adasKey = "adas-key-$&-${HOME}-${caller:KEY}";
  await adaPage("accounts/values", { server: "crm", values: { KEY: adasKey } });
  expect((await ada.execute(read())).text).toBe(adasKey);
  expect((await ada.execute(`${read("TEAM_KEY")} is None`)).text).toBe("True");
  expect((await ada.execute(`await crm.fail(message=${read()})`)).text).toContain("***");
  expect((await bob.execute(read())).text).toContain(link);
  expect((await bob.client.listTools()).tools[0].description).toContain("crm (search to list)");
  expect(await bobPage("accounts")).toEqual([{ server: "crm", fields: ["KEY"], isConnected: false }]);

  const adasProcess = Number((await ada.execute('(await crm.stats())["pid"]')).text);
  await bobPage("accounts/values", { server: "crm", values: { KEY: "bobs-own-key" } });
  expect((await bob.execute(read())).text).toBe("bobs-own-key");
  await eventually(() => expect(isAlive(adasProcess)).toBe(false));
  expect((await ada.execute(read())).text).toBe(adasKey);

  await bobPage("accounts/values", { server: "crm", values: { KEY: "never-in-a-result" } });
  expect(["", "-wal"].map((end) => readFileSync(sqliteFile() + end, "latin1")).join()).not.toContain(
    "never-in-a-result",
  );
  const lastProcess = Number((await ada.execute('(await crm.stats())["pid"]')).text);
  await adaPage("accounts/disconnect", { server: "crm" });
  expect(await adaPage("sources")).toMatchObject([{ state: "needs your account", tools: [] }]);
  await eventually(() => expect(isAlive(lastProcess)).toBe(false));
  expect((await ada.execute(read())).text).toContain(link);
  const doctor = await codemode(["doctor"], { cwd: folder, env: { TEAM_KEY: SECRET_KEY } });
  expect([doctor.code, doctor.stdout]).toEqual([0, expect.stringContaining("crm  for each caller")]);
});

test("a host that can open pages is sent to the console, and the run goes on once the account is there", async () => {
  const { url } = await startTeam({
    mcpServers: { notes: local },
    codemode: { http, callerConnectionTimeout: 0.2 },
  });
  const asked: any[] = [];
  const host = await join(url, "ada", {
    elicit: (params) => ({ action: asked.push(params) === 1 ? "decline" : "accept" }),
  });
  const script = "import asyncio\n(await asyncio.gather(notes.stats(), notes.stats()))[0]['pid']";
  expect((await host.execute(script)).text).toContain("needs the user's own account");
  const reply = host.execute(script);
  await eventually(() =>
    expect(asked).toMatchObject([{}, { mode: "url", url: `${consoleOf(url)}#/accounts/notes` }]),
  );
  await (
    await signIn(url, "ada")
  )("accounts/values", { server: "notes", values: { KEY: "key" } });
  const { text } = await reply;
  expect(text).toMatch(/^\d+$/);
  await eventually(() => expect(isAlive(Number(text))).toBe(false));
});
