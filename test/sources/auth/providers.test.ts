// Identity providers, proxies and balancers as they are met in practice.
import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { afterEach, describe, expect, test, vi } from "vitest";
import { configFrom } from "../../../src/config/load.ts";
import type { Remote } from "../../../src/core/remote.ts";
import { Credentials } from "../../../src/sources/auth/credentials.ts";
import { login } from "../../../src/sources/login.ts";
import { complete } from "../../../src/sources/builtin/llm/client.ts";
import { Downloader } from "../../../src/services/packages/downloader.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer } from "../../support/servers.ts";
import { call, failure, open } from "../mcp/harness.ts";
import { freePort, LegacyServer, remote, sendJson, serve } from "../mcp/web.ts";

afterEach(() => void vi.unstubAllEnvs());

interface Habits {
  metadata?: object | false;
  /** More fields of its token replies. */
  reply?: object;
  /** Gives an OAuth error for a token request that it refuses. */
  refuse?: (form: URLSearchParams) => string | false;
}

/** Its tokens have no `token_type`, and it answers the first well-known address with a web page. */
async function provider(entry: (issuer: string) => object, { metadata = {}, refuse, reply }: Habits = {}) {
  vi.stubEnv("XDG_STATE_HOME", tempFolder());
  const mcp = new LegacyServer();
  const seen = {
    valid: new Set<string>(),
    page: new URLSearchParams(),
    grants: [] as string[],
    forms: [] as URLSearchParams[],
    isAboutDown: false,
  };
  const { origin: issuer } = await serve(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, issuer);
    if (pathname === "/register") {
      const client = JSON.parse(await text(request));
      seen.grants = client.grant_types;
      return sendJson(response, 201, { ...client, client_id: "us" });
    }
    if (pathname === "/enter") {
      seen.page = searchParams;
      const query = new URLSearchParams({ code: "c", state: searchParams.get("state")! });
      return response.writeHead(302, { location: `${searchParams.get("redirect_uri")}?${query}` }).end();
    }
    if (pathname === "/issue") {
      const form = new URLSearchParams(await text(request));
      seen.forms.push(form);
      const error = refuse?.(form);
      if (error) return sendJson(response, 400, { error });
      const [access_token, lasts] = [randomUUID(), seen.page.get("scope")?.includes("offline_access")];
      seen.valid.add(access_token);
      return sendJson(response, 200, { access_token, refresh_token: lasts ? "again" : null, ...reply });
    }
    if (!metadata || !pathname.endsWith("openid-configuration")) return response.end("<html>Welcome</html>");
    return sendJson(response, 200, {
      issuer,
      authorization_endpoint: `${issuer}/enter`,
      token_endpoint: `${issuer}/issue`,
      registration_endpoint: `${issuer}/register`,
      jwks_uri: `${issuer}/keys`,
      response_types_supported: ["code"],
      subject_types_supported: ["public"],
      id_token_signing_alg_values_supported: ["RS256"],
      scopes_supported: ["read", "offline_access"],
      ...metadata,
    });
  });
  const { origin } = await serve((request, response) => {
    if (request.url === "/about" && seen.isAboutDown) return response.writeHead(503).end();
    if (request.url === "/about")
      return sendJson(response, 200, { resource: origin, authorization_servers: [issuer] });
    if (seen.valid.has(request.headers.authorization?.slice("Bearer ".length) ?? ""))
      return mcp.handle(request, response);
    return response
      .writeHead(401, { "www-authenticate": `Bearer scope="read", resource_metadata="${origin}/about"` })
      .end();
  });
  const config = await configFrom(
    { mcpServers: { crm: { type: "http", url: `${origin}/mcp`, ...entry(issuer) } } },
    ".",
  );
  const logIn = () => login(config, "crm", (page) => fetch(page).then(() => ""));
  return { seen, logIn, entry: config.servers[0] as Remote, upstream: open(config.servers[0]!) };
}

const isRefresh = (form: URLSearchParams) => form.get("grant_type") === "refresh_token";

test.each<[string, Habits["refuse"]]>([
  ["asks for nothing special", undefined],
  ["refuses resource on a refresh", (form) => isRefresh(form) && form.has("resource") && "invalid_target"],
  ["needs scope on a refresh", (form) => isRefresh(form) && !form.has("scope") && "invalid_request"],
])("a login outlasts its first token with a provider that %s", async (_, refuse) => {
  const { seen, logIn, upstream } = await provider(() => ({}), { refuse });
  await logIn();
  expect([seen.page.get("scope"), seen.grants]).toEqual([
    "read offline_access",
    ["authorization_code", "refresh_token"],
  ]);
  seen.valid.clear();
  expect((await call(upstream, "echo", { a: 1 })).structuredContent).toEqual({ a: 1 });
});

test("a login that the provider has ended is asked for again, even if it needs `resource` on a refresh", async () => {
  const refuse: Habits["refuse"] = (form) =>
    isRefresh(form) && (form.has("resource") ? "invalid_grant" : "invalid_target");
  const { seen, logIn, upstream } = await provider(() => ({}), { refuse });
  await logIn();
  seen.valid.clear();
  expect((await failure(upstream.load())).message).toContain("needs a login");
});

test.each([{ scope: ["read", "offline_access"] }, { expires_in: "3600" }, { token_type: "bot" }])(
  "a token reply with %j is accepted",
  async (reply) => expect(await (await provider(() => ({}), { reply })).logIn()).toBe(4),
);

describe("an entry steers the login", () => {
  test("with its own addresses, a fixed redirect and no resource", async () => {
    const redirectUri = `http://127.0.0.1:${await freePort()}/my/return`;
    const oauth = (issuer: string) => ({
      clientId: "us",
      authorizationUrl: `${issuer}/enter`,
      tokenUrl: `${issuer}/issue`,
      redirectUri,
      resource: false,
    });
    const { seen, logIn } = await provider((issuer) => ({ oauth: oauth(issuer) }), { metadata: false });
    expect(await logIn()).toBe(4);
    expect([seen.page.get("redirect_uri"), seen.page.has("resource")]).toEqual([redirectUri, false]);
  });

  test("with an issuer that has another path", async () => {
    const habits = { metadata: { issuer: "https://login.example/tenant/v2" } };
    expect((await failure((await provider(() => ({}), habits)).logIn())).message).toContain('"oauth.issuer"');
    expect(await (await provider(() => ({ oauth: habits.metadata }), habits)).logIn()).toBe(4);
  });

  test.each([{ oauth: { scopes: ["mine"] } }, { scopes: ["mine"] }])(
    "with scopes that are never widened: %j",
    async (entry) => {
      const { seen, logIn } = await provider(() => entry);
      await logIn();
      expect(seen.page.get("scope")).toBe("mine");
    },
  );

  test("with the client-credentials grant, which needs no user", async () => {
    const { seen, upstream } = await provider(() => ({
      oauth: { grant: "client_credentials", clientId: "us", clientSecret: "hush-hush" },
    }));
    await call(upstream, "write", { n: 1 });
    seen.valid.clear();
    expect((await call(upstream, "echo", { a: 1 })).structuredContent).toEqual({ a: 1 });
    expect(seen.forms.map((form) => form.get("grant_type"))).toEqual([
      "client_credentials",
      "client_credentials",
    ]);
  });
});

test("a client's own grant works again after its provider could not be found", async () => {
  const { seen, entry } = await provider(() => ({
    oauth: { grant: "client_credentials", clientId: "us", clientSecret: "hush-hush" },
  }));
  const credentials = new Credentials(entry, {});
  const ask = () =>
    credentials.authorize((headers) => fetch(entry.transport.url, { method: "DELETE", headers }));
  seen.isAboutDown = true;
  await expect(ask()).rejects.toThrow("got no token");
  seen.isAboutDown = false;
  expect((await ask()).refusal).toBeUndefined();
});

test("a balancer's cookie is kept, for that server alone", async () => {
  const server = new LegacyServer();
  const { origin } = await serve((request, response) => {
    if (request.url === "/sticky") response.setHeader("set-cookie", ["node=b; Path=/", "old=x; Max-Age=0"]);
    return server.handle(request, response);
  });
  const cookieAt = async (path: string) =>
    ((await call(open(remote(path, `${origin}/${path}`)), "headers")).structuredContent as any).cookie;
  expect([await cookieAt("sticky"), await cookieAt("other")]).toEqual(["node=b", undefined]);
});

test("upstreams, the model and packages all go through a proxy that refuses CONNECT", async () => {
  const server = new LegacyServer();
  // The proxy answers by itself, so the names are never looked up.
  const proxy = await serve((request, response) => {
    const { host } = new URL(request.url!);
    if (host === "crm.invalid") return server.handle(request, response);
    return sendJson(response, 200, { choices: [{ message: { content: host } }] });
  });
  proxy.server.on("connect", (_request, socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  for (const name of ["http_proxy", "HTTP_PROXY", "npm_config_http_proxy"]) vi.stubEnv(name, proxy.origin);
  expect(
    (await call(open(remote("crm", "http://crm.invalid/mcp")), "echo", { a: 1 })).structuredContent,
  ).toEqual({ a: 1 });
  expect(await complete({ baseUrl: "http://model.invalid/v1", model: "m" }, [])).toBe("model.invalid");
  const { bytes } = await new Downloader(1, new AbortController().signal).get("http://index.invalid/simple");
  expect(Buffer.from(bytes).toString()).toContain("index.invalid");
});

test("the gateway's own secrets reach only an entry that names them, and its log names a server that cannot start", async () => {
  vi.stubEnv("CI_TOKEN", "caller-0123456789");
  const logged: string[] = [];
  const gateway = startGateway(
    {
      plain: mockServer(),
      naming: { ...mockServer(), env: { CI_TOKEN: "${CI_TOKEN}" } },
      gone: { command: "no-such-program" },
    },
    { http: { tokens: { ci: "${CI_TOKEN}" } } },
    { gatewayLog: (level, message) => level === "warning" && logged.push(message) },
  );
  const { output } = await gateway.execute(
    "[(await each.env(name='CI_TOKEN')).value for each in (plain, naming)]",
  );
  expect(output).toEqual([null, "caller-0123456789"]);
  await expect
    .poll(() => logged, { timeout: 60_000 })
    .toEqual([expect.stringMatching(/"gone".*"no-such-program" was not found/)]);
});
