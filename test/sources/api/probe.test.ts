import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { healthReply } from "../../../src/doors/http/upstreams.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { sendJson } from "../mcp/web.ts";
import { description, get, inFile, openApi, recordingServer, type Route } from "./stage.ts";

const [RIGHT, WRONG] = ["right-0123456789", "wrong-0123456789"];
const spec = description({ "/purge": get("purge") });
const guarded =
  (status: number, body: object = {}): Route =>
  (response, { headers }) =>
    headers["x-key"] === RIGHT ? sendJson(response, status, body) : sendJson(response, 401, {});
const typename = { data: { __typename: "Query" } };
const server = await recordingServer({
  "/guarded": guarded(404),
  "/guarded/purge": guarded(200),
  "/proxy": (response) => sendJson(response, 502, {}),
  "/moved": (response) => response.writeHead(302, { location: "/moved/purge" }).end(),
  "/graphql": guarded(200, typename),
  "/graphql-open": (response) => sendJson(response, 200, typename),
  "/graphql-errors": (response) => sendJson(response, 200, { errors: [{ message: "Bad token" }] }),
});
const stopped = await (async () => {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return `http://127.0.0.1:${port}`;
})();
const keyed = (key?: string) => (key ? { headers: { "x-key": key } } : {});
const rest = (base: string, key?: string) => ({
  openapi: inFile(spec),
  baseUrl: new URL(base, server.origin).href,
  ...keyed(key),
});
const graph = (url: string, key?: string) => ({
  graphql: new URL(url, server.origin).href,
  schema: inFile("type Query { a: Int }", "a.graphql"),
  ...keyed(key),
});
beforeEach(() => void (server.seen.length = 0));

test.each([
  ["stopped", rest(stopped), "unreachable"],
  ["stopped behind a proxy", rest("/proxy"), "unreachable"],
  ["given a wrong key", rest("/guarded", WRONG), "refused"],
  ["given no key", rest("/guarded"), "refused"],
  ["given its key", rest("/guarded", RIGHT), "ready"],
  ["open to all", rest("/open"), "ready"],
  ["blind to the key at its base", rest("/open", WRONG), "reachable"],
  ["redirecting to an operation", rest("/moved"), "reachable"],
  ["GraphQL and stopped", graph(stopped), "unreachable"],
  ["no GraphQL", graph("/open"), "unreachable"],
  ["GraphQL with a wrong key", graph("/graphql", WRONG), "refused"],
  ["GraphQL that refuses in its errors", graph("/graphql-errors", WRONG), "refused"],
  ["GraphQL with its key", graph("/graphql", RIGHT), "ready"],
  ["GraphQL that checks keys only in its fields", graph("/graphql-open", WRONG), "reachable"],
])("an API that is %s", async (_how, entry, state) => {
  const source = await openApi(entry);
  await source.load();

  expect(await source.probe!()).toMatchObject({ state });

  expect(server.seen.filter(({ url }) => url.includes("purge"))).toEqual([]);
});

test("a GraphQL address that redirects is told where to", async () => {
  const { reason } = await (await openApi(graph("/moved"))).probe!();
  expect(reason).toContain("redirects to /moved/purge");
});

test("an operation at the base address is not run, and a key of a security scheme is sent", async () => {
  const components = { securitySchemes: { key: { type: "apiKey", in: "header", name: "x-key" } } };
  const openapi = inFile(description({ "/": get("trigger") }, { components, security: [{ key: [] }] }));
  const source = await openApi({ ...rest("/guarded"), openapi, security: { key: RIGHT } });
  expect(await source.probe!()).toMatchObject({ state: "ready" });
  expect(server.seen.map(({ method }) => method)).toEqual(["OPTIONS", "OPTIONS"]);
});

test("a cached description does not hide that its server has stopped", async () => {
  server.routes["/spec"] = (response) => sendJson(response, 200, spec);
  const entry = { ...rest("/later"), openapi: `${server.origin}/spec` };
  await (await openApi(entry)).load();
  server.routes["/spec"] = server.routes["/later"] = server.routes["/proxy"]!;
  const source = await openApi(entry);
  expect((await source.load()).notices).toEqual([expect.stringContaining("stays in use")]);
  expect(await source.probe!()).toMatchObject({ state: "unreachable" });
});

test("/healthz/upstreams tells what the last call showed", async () => {
  const apis = {
    good: rest("/guarded", RIGHT),
    bad: rest("/guarded", WRONG),
    gone: rest(stopped),
    unused: rest("/open"),
  };
  const gateway = startGateway({}, { apis });
  await gateway.execute(`
codemode.describe("unused")
for api in (good, bad, gone):
    try: await api.purge()
    except Exception: pass`);
  const reply = await healthReply(await gateway.gateway, undefined);
  expect(reply.status).toBe(503);
  expect(await reply.json()).toMatchObject({
    upstreams: {
      good: { state: "ready" },
      bad: { state: "refused" },
      gone: { state: "unreachable" },
      unused: { state: "not contacted" },
    },
  });
});

test("doctor names each state, and exits with 1", async () => {
  const apis = {
    good: rest("/guarded", RIGHT),
    bad: rest("/guarded", WRONG),
    gone: rest(stopped),
    vague: rest("/open", WRONG),
  };
  const config = join(tempFolder({ "config.json": { codemode: { apis } } }), "config.json");
  const { stdout, code } = await codemode(["doctor", "--config", config]);
  expect(stdout).toMatch(/good +ready[^]*bad +refused[^]*gone +unreachable[^]*vague +reachable/);
  expect(stdout).toMatch(/Warnings[^]*no key was tested[^]*Problems[^]*could not be reached/);
  expect(stdout).not.toContain(WRONG);
  expect(code).toBe(1);
});

test("add says what it found, and sends nothing to an address that only the description names", async () => {
  const add = async (...words: string[]) =>
    (
      await codemode([
        "add",
        "api",
        "--config",
        join(tempFolder(), "config.json"),
        "-H",
        `x-key: ${WRONG}`,
        ...words,
      ])
    ).stderr;
  const named = inFile({ ...spec, servers: [{ url: `${server.origin}/guarded` }] });
  expect(await add("--openapi", named)).toContain('"not contacted"');
  expect(server.seen).toEqual([]);
  expect(await add("--openapi", named, "--base-url", `${server.origin}/guarded`)).toContain('"refused"');
  expect(await add("--openapi", named, "--base-url", stopped)).toContain('"unreachable"');
  expect(await add("--openapi", inFile("<html>", "docs.html"))).toContain(
    "The description cannot be used: it is a web page",
  );
});
