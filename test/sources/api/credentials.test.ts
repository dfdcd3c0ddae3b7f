import { execFileSync } from "node:child_process";
import { describe, expect, test, vi } from "vitest";
import { configFrom, loadConfig } from "../../../src/config/load.ts";
import { requireNoCloser } from "../../../src/sources/api/distance.ts";
import type { ApiSource } from "../../../src/sources/api/source.ts";
import { login } from "../../../src/sources/login.ts";
import { tempFolder } from "../../support/folders.ts";
import { freePort, sendJson } from "../mcp/web.ts";
import { description, get, inFile, openApi, query, recordingServer } from "./stage.ts";

const KEY = "k3y/with+signs=0123456789";
const home = await recordingServer();
const other = await recordingServer();
const context: any = { signal: new AbortController().signal, endsInMs: () => 0, workspace: {} };
const securitySchemes = {
  inQuery: { type: "apiKey", in: "query", name: "key" },
  inHeader: { type: "apiKey", in: "header", name: "X-Key" },
  inCookie: { type: "apiKey", in: "cookie", name: "sid" },
  basic: { type: "http", scheme: "basic" },
  bearer: { type: "http", scheme: "Bearer" },
};
const security = { inQuery: KEY, inHeader: KEY, inCookie: KEY, basic: "ann:s3cret-word", bearer: KEY };
const headers = { "X-Own": KEY };
const spec = (paths: object, rest = {}) => description(paths, { components: { securitySchemes }, ...rest });
const open = (paths: object, entry = {}) =>
  openApi({ openapi: inFile(spec(paths)), baseUrl: home.origin, headers, security, ...entry });
const leaks = (value: unknown) => /k3y|YW5u/.test(JSON.stringify(value));

async function call(source: ApiSource, name = "a", args = {}) {
  return source.call(
    (await source.load()).tools.find((tool) => tool.name === name)!,
    args,
    context,
  );
}

test("each operation gets the keys that it asks for, and no script can give their parameters", async () => {
  const source = await open({
    "/a": get("a", [query("key"), { name: "x-own", in: "header" }], {
      security: [{ unknown: [] }, { inQuery: [], inHeader: [], inCookie: [] }],
    }),
    "/b": get("b", [], { security: [{ basic: [] }] }),
    "/c": get("c", [], { security: [{ bearer: [] }] }),
    "/d": get("d", [], { security: [] }),
  });
  expect((await source.load()).tools[0]!.inputSchema.properties).toEqual({});
  const result = await call(source);
  expect(home.last()).toMatchObject({
    url: `/a?key=${encodeURIComponent(KEY)}`,
    headers: { "x-key": KEY, cookie: `sid=${KEY}` },
  });
  expect(leaks(result)).toBe(false);
  const sent = [];
  for (const name of "bcd") sent.push(await call(source, name).then(() => home.last().headers.authorization));
  expect(sent).toEqual([`Basic ${btoa("ann:s3cret-word")}`, `Bearer ${KEY}`, undefined]);
});

test("a key for a scheme that the description lacks names those that it has", async () => {
  await expect((await open({}, { security: { apiKey: KEY } })).load()).rejects.toThrow(
    "names inQuery, inHeader",
  );
});

test("a key for a scheme that cannot be read is not sent on a guess", async () => {
  const components = { securitySchemes: { own: { $ref: "missing.json" } } };
  const source = await open({}, { openapi: inFile(description({}, { components })), security: { own: KEY } });
  await expect(source.load()).rejects.toThrow('no security scheme "own"');
});

test("a key is in no error", async () => {
  home.routes["/fails"] = (response, { url, headers: got }) => sendJson(response, 500, { url, got });
  const paths = { "/fails": get("a") };
  expect(leaks(await call(await open(paths, { headers: {} })))).toBe(false);
  const unreachable = await open(paths, { baseUrl: `http://127.0.0.1:${await freePort()}` });
  const error = await call(unreachable).catch((thrown) => thrown);
  expect(error.message).toContain("could not be reached");
  expect(leaks([error.message, error.cause?.message])).toBe(false);
});

describe("another origin gets no credential", () => {
  const expectClean = (requests: number) => {
    expect(other.seen).toHaveLength(requests);
    expect(leaks(other.seen.splice(0))).toBe(false);
  };

  test("by a redirect, and neither does a redirect back from it", async () => {
    home.routes["/away"] = (response, { url }) =>
      response.writeHead(302, { location: `${other.origin}${url}` }).end();
    other.routes["/away"] = (response) => response.writeHead(302, { location: `${home.origin}/back` }).end();
    await call(await open({ "/away": get("a") }));
    expectClean(1);
    expect(home.last().url).toBe("/back");
    expect(leaks(home.last())).toBe(false);
  });

  test("by a redirect that quotes the request's address, as one to a sign-in page does", async () => {
    home.routes["/guarded"] = (response, { url }) =>
      response.writeHead(302, { location: `${other.origin}/in?a=1&back=${encodeURIComponent(url)}` }).end();
    await call(await open({ "/guarded": get("a") }));
    expect(other.last().url).toBe("/in?a=1");
    expectClean(1);
  });

  test("by a link to the next page", async () => {
    home.routes["/list"] = (response) =>
      sendJson(response, 200, [], { link: `<${other.origin}/more>; rel="next"` });
    expect((await call(await open({ "/list": get("a") }))).paging).toBe("elsewhere");
    await call(await open({ "/list": get("a") }), "a", { "@page": `//${new URL(other.origin).host}/more?` });
    expectClean(0);
  });

  test("by a reference, or by holding the description", async () => {
    other.routes["/part.json"] = (response) => sendJson(response, 200, query("n"));
    const content = spec({ "/a": get("a", [{ $ref: `${other.origin}/part.json` }]) });
    home.routes["/api.json"] = other.routes["/api.json"] = (response) => sendJson(response, 200, content);
    await (await open({}, { openapi: `${home.origin}/api.json` })).load();
    expect(home.last().headers["x-own"]).toBe(KEY);
    await (await open({}, { openapi: `${other.origin}/api.json` })).load();
    expectClean(3);
  });

  test("by the description's servers", async () => {
    const servers = [{ url: other.origin }];
    await call(await open({ "/a": get("a", [], { servers }) }));
    expect(home.last().url).toMatch(/^\/a/);
    home.routes["/named.json"] = (response) => sendJson(response, 200, spec({ "/a": get("a") }, { servers }));
    for (const openapi of [`${home.origin}/named.json`, inFile(spec({}, { servers }))])
      await expect((await open({}, { openapi, baseUrl: undefined })).load()).rejects.toThrow(
        'Give its entry a "baseUrl"',
      );
    expect(leaks(home.last())).toBe(false);
    expectClean(0);
  });
});

test("a public API cannot point the gateway at its own network", async () => {
  // These addresses are only compared. Nothing connects to them.
  const point = (from: string, to: string) =>
    requireNoCloser(new URL(`http://${from}`), new URL(`http://${to}`));
  await expect(point("203.0.113.1", "127.0.0.1")).rejects.toThrow("closer to this machine");
  await expect(point("203.0.113.1", "10.0.0.1")).rejects.toThrow("closer to this machine");
  await expect(point("10.0.0.1", "203.0.113.1")).resolves.toBeUndefined();
});

test("`login` uses the description's own pages, and calls carry its token", async () => {
  vi.stubEnv("XDG_STATE_HOME", tempFolder());
  home.routes["/authorize"] = (response, _, given) =>
    response
      .writeHead(302, { location: `${given.get("redirect_uri")}?code=c&state=${given.get("state")}` })
      .end();
  home.routes["/oauth/token"] = (response) => sendJson(response, 200, { access_token: "issued-token" });
  home.routes["/me"] = (response, request) =>
    sendJson(response, request.headers.authorization ? 200 : 401, {});
  const flows = { authorizationCode: { authorizationUrl: "/authorize", tokenUrl: "/oauth/token" } };
  const openapi = inFile(
    description(
      { "/me": get("a") },
      { components: { securitySchemes: { user: { type: "oauth2", flows } } } },
    ),
  );
  const entry = { openapi, baseUrl: home.origin, oauth: { clientId: "us" } };
  const source = await openApi(entry);
  expect((await call(source)).content[0]!.text).toContain("codemode login api");
  expect(
    await login(await configFrom({ apis: { api: entry } }, "."), "api", (page) => fetch(page).then(() => "")),
  ).toBe(1);
  expect((await call(source)).status).toBe(200);
  expect(home.last().headers.authorization).toBe("Bearer issued-token");
});

test("an API in a tracked project file waits for trust", async () => {
  const cwd = tempFolder({
    ".mcp.json": { mcpServers: {}, codemode: { apis: { shop: { graphql: home.origin } } } },
  });
  for (const args of [
    ["init", "--quiet"],
    ["add", "."],
  ])
    execFileSync("git", args, { cwd });
  const { apis, problems } = await loadConfig({ cwd });
  expect(apis).toBeUndefined();
  expect(problems).toContainEqual(
    expect.objectContaining({ server: "shop", message: expect.stringContaining("codemode trust") }),
  );
});
