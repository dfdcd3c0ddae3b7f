import { connect } from "node:net";
import { join } from "node:path";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { afterEach, describe, expect, test, vi } from "vitest";
import type { HttpTransport } from "../../../src/core/config.ts";
import { MB } from "../../../src/core/limits.ts";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import type { ToolSource } from "../../../src/core/source.ts";
import { tempFolder } from "../../support/folders.ts";
import { call, eventually, failure, open } from "./harness.ts";
import { freePort, LegacyServer, remote, serve } from "./web.ts";

afterEach(() => vi.unstubAllEnvs());

async function start(habits: Partial<LegacyServer> = {}, transport?: Partial<HttpTransport>) {
  const server = Object.assign(new LegacyServer(), habits);
  const { origin, port } = await serve(server.handle);
  const settings = { ...DEFAULT_SETTINGS, maxResultSize: 2 };
  return { server, port, upstream: open(remote("web", origin, transport), { settings }) };
}

async function data(source: ToolSource, name: string, args = {}): Promise<any> {
  return (await call(source, name, args)).structuredContent;
}

describe.each([
  ["as JSON", {}],
  ["as an event stream", { streams: true }],
  ["as events of many lines", { streams: true, indent: 2 }],
  ["with a null error beside the result", { extras: { error: null } }],
])("replies %s", (_name, habits) => {
  test("integers past 2^53 are exact both ways", async () => {
    const { server, upstream } = await start(habits);
    const args = { id: 9007199254740993n, list: [-9007199254740995n, 1.5], text: "id: 9007199254740993" };
    expect(await data(upstream, "write", args)).toEqual(args);
    expect(server.writes).toEqual([args]);
  });

  test("one past the limit fails alone", async () => {
    const { upstream } = await start(habits);
    const [large, tooLarge] = await Promise.all([
      call(upstream, "big", { chars: MB }),
      failure(call(upstream, "big", { chars: 3 * MB })),
    ]);
    expect(large.content[0]?.text).toHaveLength(MB / 2);
    expect(tooLarge).toMatchObject({
      code: "limit",
      details: { setting: "maxResultSize", mayHaveRun: true },
    });
  });
});

describe("sessions", () => {
  test.each([404, 400])(
    "one that is forgotten (%i) is replaced, and each write runs once",
    async (status) => {
      const { server, upstream } = await start({ unknownSessionStatus: status });
      await upstream.load();
      for (let round = 0; round < 3; round++) {
        server.sessions.clear();
        await Promise.all([1, 2, 3, 4].map((n) => call(upstream, "write", { n })));
        expect(server.sessions.size).toBe(1);
      }
      expect(server.writes).toHaveLength(12);
    },
  );

  test("closing ends the session", async () => {
    const { server, upstream } = await start();
    await upstream.load();
    expect(server.sessions.size).toBe(1);
    await upstream.close();
    expect(server.sessions.size).toBe(0);
  });
});

describe("whether a failed write may have run", () => {
  const stream = { "content-type": "text/event-stream" };
  const endings: [string, LegacyServer["afterWrite"], string, boolean][] = [
    ["a broken connection", (response) => response.destroy(), "broke off the connection", true],
    ["a stream with no reply", (response) => response.writeHead(200, stream).end(), "hung up", true],
    ["HTTP 502", (response) => response.writeHead(502).end("<html>"), "HTTP 502.", true],
    ["a web page", (response) => response.writeHead(200).end("<html>"), "did not answer as an MCP", true],
    ["HTTP 429", (response) => response.writeHead(429).end("slow down"), "HTTP 429: slow down", false],
  ];

  test.each(endings)("%s", async (_name, afterWrite, message, mayHaveRun) => {
    const { server, upstream } = await start({ afterWrite });
    const error = await failure(call(upstream, "write"));
    expect(error).toMatchObject({ code: "upstream", details: { mayHaveRun } });
    expect(error.message).toContain(message);
    expect(server.writes).toHaveLength(1);
    expect(await data(upstream, "echo", { still: "works" })).toEqual({ still: "works" });
  });

  test("a server that is down is named without its URL's key, and is used once it is up", async () => {
    const port = await freePort();
    const upstream = open(remote("late", `http://127.0.0.1:${port}/mcp?key=k3y`));
    const error = await failure(upstream.load());
    expect(error.message).toContain(`could not be reached at 127.0.0.1:${port}`);
    expect(error.message).not.toContain("k3y");
    expect(error.details).toEqual({ mayHaveRun: false });
    expect(error).toHaveProperty("cause.cause.cause.code", "ECONNREFUSED");
    await serve(new LegacyServer().handle, port);
    expect(await data(upstream, "echo", { up: true })).toEqual({ up: true });
  });
});

describe("SSE", async () => {
  const sessions = new Map<string, SSEServerTransport>();
  const { origin } = await serve(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, "http://localhost");
    if (request.method === "GET" && pathname === "/sse") {
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(transport.sessionId, transport);
      const server = new McpServer({ name: "old", version: "1.0.0" });
      server.registerTool("session", {}, () => ({
        content: [],
        structuredContent: { id: transport.sessionId },
      }));
      return server.connect(transport);
    }
    const transport = sessions.get(searchParams.get("sessionId") ?? "");
    return transport ? transport.handlePostMessage(request, response) : response.writeHead(404).end();
  });

  test.each(["sse", "auto"] as const)("type %s connects, and again when the stream ends", async (type) => {
    const upstream = open(remote(type, `${origin}/sse`, { type }));
    const first = await data(upstream, "session");
    const opened = sessions.size;
    await sessions.get(first.id)!.close();
    await eventually(() => sessions.size).toBe(opened + 1);
    expect((await data(upstream, "session")).id).not.toBe(first.id);
  });

  test.each(["http", "sse", "auto"] as const)("type %s at a wrong path says what to check", async (type) => {
    const { message } = await failure(open(remote("lost", `${origin}/nothing`, { type })).load());
    expect(message).toBe('The server "lost" answered with HTTP 404. Check its "url" and "type".');
  });
});

describe("headers", () => {
  test("the entry's are sent, and a user in the URL becomes one", async () => {
    const { port } = await start();
    const upstream = open(
      remote("web", `http://me:p%40ss@127.0.0.1:${port}`, { headers: { "X-Team": "core" } }),
    );
    expect(await data(upstream, "headers")).toMatchObject({
      "x-team": "core",
      authorization: `Basic ${btoa("me:p@ss")}`,
    });
  });

  test("one with a line break is refused, and its value is not shown", async () => {
    const { upstream } = await start({}, { headers: { "X-Key": "hidden\r\nX-Other: 1" } });
    const { message } = await failure(upstream.load());
    expect(message).toContain('header "X-Key" has a character that HTTP forbids');
    expect(message).not.toContain("hidden");
  });

  const helpers = tempFolder({
    "count.cjs": [
      'const fs = require("node:fs");',
      'fs.appendFileSync("runs", "x");',
      'const key = `${process.env.CLAUDE_CODE_MCP_SERVER_NAME}-${fs.statSync("runs").size}`;',
      'console.log(JSON.stringify({ "X-Key": key }));',
    ].join("\n"),
  });
  const helped = (url: string, headersHelper: string) =>
    open({
      ...remote("web", url, { headersHelper, headers: { "X-Key": "static" } }),
      file: join(helpers, "mcp.json"),
    });

  test("a helper's win, and it runs again after a 401", async () => {
    let wanted = "web-1";
    const server = new LegacyServer();
    const { origin } = await serve((request, response) =>
      request.headers["x-key"] === wanted ? server.handle(request, response) : response.writeHead(401).end(),
    );
    const upstream = helped(origin, `"${process.execPath}" count.cjs`);
    expect(await data(upstream, "headers")).toMatchObject({ "x-key": "web-1" });
    wanted = "web-2";
    expect(await data(upstream, "headers")).toMatchObject({ "x-key": "web-2" });
  });

  test.each([
    ["echo hidden", "must print a JSON object of strings"],
    ["echo vault is locked >&2 && exit 7", "failed (7). vault is locked"],
  ])("a helper that fails says how: %s", async (command, reason) => {
    const { port } = await start();
    const { message } = await failure(helped(`http://127.0.0.1:${port}`, command).load());
    expect(message).toBe(`The server "web" got no headers: its "headersHelper" ${reason}.`);
  });
});

test("the proxy variables are honoured, but not for loopback", async () => {
  const { port, upstream: local } = await start();
  const tunnels: unknown[] = [];
  const proxy = await serve();
  proxy.server.on("connect", (request, client) => {
    tunnels.push(request.url);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    const target = connect(port, "127.0.0.1").on("error", () => client.destroy());
    client
      .on("error", () => target.destroy())
      .pipe(target)
      .pipe(client);
  });
  for (const name of ["http_proxy", "HTTP_PROXY"]) vi.stubEnv(name, proxy.origin);
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");

  await local.load();
  expect(tunnels).toEqual([]);
  // A name for this machine that we do not count as loopback.
  expect(await data(open(remote("far", `http://far.localhost:${port}`)), "echo", { a: 1 })).toEqual({ a: 1 });
  expect(tunnels).toContain(`far.localhost:${port}`);
});

test("a proxy that refuses the tunnel means that the server was not reached", async () => {
  const { port } = await start();
  const proxy = await serve();
  proxy.server.on("connect", (_request, client) => client.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  for (const name of ["https_proxy", "HTTPS_PROXY"]) vi.stubEnv(name, proxy.origin);
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");

  const { message } = await failure(open(remote("far", `https://far.localhost:${port}`)).load());
  expect(message).toContain(`could not be reached at far.localhost:${port} (Proxy response (403)`);
});
