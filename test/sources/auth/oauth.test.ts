import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test, vi } from "vitest";
import type { Config, HttpTransport } from "../../../src/core/config.ts";
import { userFolders } from "../../../src/platform/paths.ts";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import { type Invite, login, logout } from "../../../src/sources/login.ts";
import { cliPath, codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer, serverConfig } from "../../support/servers.ts";
import { call, eventually, failure, open } from "../mcp/harness.ts";
import { protectedServer, returnAddress } from "./issuer.ts";
import { freePort, remote } from "../mcp/web.ts";

beforeEach(() => void vi.stubEnv("XDG_STATE_HOME", tempFolder()));

const inBrowser: Invite = (page) => fetch(page).then(() => "");

async function setUp(transport?: Partial<HttpTransport>) {
  const server = await protectedServer();
  const entry = remote("crm", server.url, transport);
  const servers = [entry, serverConfig("local", mockServer())];
  const config: Config = { servers, settings: DEFAULT_SETTINGS, files: [], problems: [], secrets: [] };
  return { server, entry, config, upstream: open(entry) };
}

async function loggedIn(transport?: Partial<HttpTransport>) {
  const parts = await setUp(transport);
  await login(parts.config, "crm", inBrowser);
  await parts.upstream.load();
  return parts;
}

function loginFile(): string {
  const folder = join(userFolders().state, "logins");
  return join(
    folder,
    readdirSync(folder).find((name) => name.endsWith(".json"))!,
  );
}

describe("login", () => {
  test.each(["refused", "absent"] as const)(
    "where registration is %s, the error names the setting",
    async (registration) => {
      const { server, config } = await setUp();
      server.registration = registration;
      const error = await failure(login(config, "crm", inBrowser));
      expect(error.message).toContain('"oauth.clientId"');
      expect(error.cause).toBeInstanceOf(Error);
    },
  );

  test("a 401 names the command, and a running gateway follows login and logout", async () => {
    const { config, entry } = await setUp({ type: "auto" });
    const upstream = open({ ...entry, file: "/my files/mcp.json" });
    const hint = "needs a login. Run `codemode login crm --config '/my files/mcp.json'` in a terminal.";
    expect((await failure(upstream.load())).message).toContain(hint);

    expect(await login(config, "crm", inBrowser)).toBe(4);
    expect((await call(upstream, "echo", { a: 1 })).structuredContent).toEqual({ a: 1 });

    expect(await logout(config, "crm")).toBe(true);
    const error = await failure(call(upstream, "write"));
    expect(error.message).toContain(hint);
    expect(error.details).toEqual({ mayHaveRun: false });
    expect(await logout(config, "crm")).toBe(false);
  });

  test("tokens are private, and the entry's secrets go neither to disk nor, as headers, to the issuer", async () => {
    const oauth = { clientId: "named", clientSecret: "client-s3cret", callbackPort: await freePort() };
    const { server } = await loggedIn({ headers: { "X-Key": "header-s3cret" }, oauth });
    expect(statSync(loginFile()).mode & 0o777).toBe(0o600);
    expect(readFileSync(loginFile(), "utf8")).not.toContain("s3cret");
    expect(JSON.stringify(server.issuerHeaders)).not.toContain("header-s3cret");
  });

  test("more permissions are asked for on top of those granted", async () => {
    const { server, config, upstream } = await loggedIn();
    server.neededScope = "write";
    expect((await failure(call(upstream, "write"))).message).toContain("needs a login with more permissions");
    await login(config, "crm", inBrowser);
    await call(upstream, "write");
    expect([...server.accessTokens.values()]).toEqual(["read", "read write"]);
  });

  test.each([
    [/state=[^&]+/, "state=other", "not from this login"],
    [/iss=.*/, "iss=http://other", "Issuer mismatch"],
    [/code=[^&]+/, "error=access_denied", "it was refused (access_denied)"],
    [/code=[^&]+/, "code=wrong", "invalid_grant"],
  ])("an address with %s changed to %s fails, and the old login stays", async (part, replacement, reason) => {
    const { config, upstream } = await loggedIn();
    const paste: Invite = async (page) => (await returnAddress(page)).replace(part, replacement);
    expect((await failure(login(config, "crm", paste))).message).toContain(reason);
    expect((await call(upstream, "echo")).isError).toBeUndefined();
  });

  test("a stray visit to the callback does not end the login", async () => {
    const { config } = await setUp();
    const tools = await login(config, "crm", async (page, signal) => {
      expect((await fetch(`${page.searchParams.get("redirect_uri")}?code=x&state=x`)).status).toBe(400);
      return inBrowser(page, signal);
    });
    expect(tools).toBe(4);
  });

  test("a login of an unknown version is never overwritten", async () => {
    const { config, upstream } = await loggedIn();
    writeFileSync(loginFile(), '{"version":2}');
    expect((await failure(call(upstream, "echo"))).message).toContain("has an unknown format");
    expect((await failure(login(config, "crm", inBrowser))).message).toContain("has an unknown format");
    expect(readFileSync(loginFile(), "utf8")).toBe('{"version":2}');
  });

  test.each([
    ["nope", 'There is no server "nope". Those with a URL: crm.'],
    ["local", "is a local program"],
    ["crm", "has an Authorization header"],
  ])("to %s is a usage error", async (name, message) => {
    const { config } = await setUp({ headers: { Authorization: "Bearer old" } });
    const error = await failure(login(config, name, inBrowser));
    expect(error).toMatchObject({ code: "usage", message: expect.stringContaining(message) });
  });
});

describe("refresh", () => {
  test("calls that meet a 401 together share one, and each runs once", async () => {
    const { server, upstream } = await loggedIn();
    server.accessTokens.clear();
    await Promise.all([1, 2, 3, 4, 5].map((n) => call(upstream, "write", { n })));
    expect(server.refreshes).toBe(1);
    expect(server.mcp.writes).toHaveLength(5);
  });

  test("an expired token is not sent", async () => {
    const { server, upstream } = await loggedIn();
    writeFileSync(loginFile(), readFileSync(loginFile(), "utf8").replace(/"expiresAt":\d+/, '"expiresAt":1'));
    server.onRefusal = vi.fn();
    await call(upstream, "echo");
    expect(server.refreshes).toBe(1);
    expect(server.onRefusal).not.toHaveBeenCalled();
  });

  test("an issuer that is down keeps the login, and one that revokes it ends it", async () => {
    const { server, upstream } = await loggedIn();
    server.accessTokens.clear();
    server.onRefresh = async () => 503;
    expect((await failure(call(upstream, "echo"))).message).toContain("did not refresh it");
    server.onRefresh = async () => {};
    await call(upstream, "echo");

    server.accessTokens.clear();
    server.refreshTokens.clear();
    expect((await failure(call(upstream, "echo"))).message).toContain("needs a login");
  });
});

test("the commands: a pasted login, one refresh for two processes, and logout", async () => {
  const server = await protectedServer();
  const flags = [
    "--config",
    join(tempFolder({ "mcp.json": { mcpServers: { crm: { url: server.url } } } }), "mcp.json"),
  ];

  const child = spawn(process.execPath, [cliPath, "login", "crm", "--no-browser", ...flags]);
  let said = "";
  child.stderr.on("data", (chunk) => (said += chunk));
  await eventually(() => said).toContain("paste");
  child.stdin.write(`${await returnAddress(/http\S+/.exec(said)![0])}\n`);
  expect(await once(child, "close")).toEqual([0, null]);
  expect(said).toContain('Logged in to "crm", which offers 4 tools.');

  // The refresh is held back until both processes have been refused.
  server.accessTokens.clear();
  let refusals = 0;
  server.onRefusal = () => refusals++;
  server.onRefresh = async () => {
    await eventually(() => refusals).toBeGreaterThanOrEqual(2);
  };
  const listings = await Promise.all(
    [1, 2].map(() => codemode(["tools", ...flags], { env: { XDG_CACHE_HOME: tempFolder() } })),
  );
  for (const { stdout } of listings) expect(stdout).toContain("echo");
  expect(server.refreshes).toBe(1);

  expect(await codemode(["logout", "crm", ...flags])).toMatchObject({
    code: 0,
    stderr: 'Logged out of "crm".\n',
  });
});
