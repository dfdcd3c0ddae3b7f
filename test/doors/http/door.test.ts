import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { text as textOf } from "node:stream/consumers";
import { beforeAll, describe, expect, test } from "vitest";
import { MB } from "../../../src/core/limits.ts";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import { assertServable, parseAddress } from "../../../src/doors/http/address.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { bearer, eventually, join, PING, send, startInProcess, tokensOf } from "./team.ts";

const ada = bearer("token-of-ada");
let url: string;

beforeAll(async () => {
  const http = {
    tokens: tokensOf("ada", "bob"),
    publicUrl: "https://codemode.example.com/mcp",
    allowedHosts: ["Inner.example.com:8080"],
    allowedOrigins: ["https://app.example.com", "tools.example.com"],
  };
  ({ url } = await startInProcess({ http, maxBodySize: 1, maxQueuedRuns: 1 }));
});

describe("the address", () => {
  test.each([
    ["8080", { port: 8080 }],
    ["localhost:0", { host: "localhost", port: 0 }],
    ["[::1]:65535", { host: "::1", port: 65_535 }],
  ])("%s is read", (text, address) => expect(parseAddress(text)).toEqual(address));

  test.each(["", "65536", ":80", "host", "::1:80", "http://localhost:80", "-1"])("%j is refused", (text) => {
    expect(() => parseAddress(text)).toThrow("[HOST:]PORT");
  });

  test("is loopback unless given", () => expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/));

  test.each(["0.0.0.0", "::", "0", "192.0.2.1", "127.example.com"])("%s needs authentication", (host) => {
    expect(() => assertServable(host, DEFAULT_SETTINGS.http)).toThrow('Set "http.tokens" or "http.jwt"');
    expect(() => assertServable(host, { ...DEFAULT_SETTINGS.http, tokens: tokensOf("ada") })).not.toThrow();
  });

  test("behind a proxy needs it too, and the command ends with 2", async () => {
    const cwd = tempFolder({ ".mcp.json": { codemode: { http: { publicUrl: "https://example.com/mcp" } } } });
    const { code, stderr } = await codemode(["serve", "--http", "0"], { cwd });
    expect([code, stderr]).toEqual([2, expect.stringContaining("Anyone who can reach example.com")]);
  });

  test("in use is named", async () => {
    const port = Number(new URL(url).port);
    await expect(startGateway().serveHttp({ port })).rejects.toThrow(`127.0.0.1:${port}: the port is in use`);
  });
});

describe("settings that cannot work", () => {
  test.each([
    [{ tokens: { ada: "same", bob: "same" } }, "http.tokens.ada and http.tokens.bob are the same"],
    [{ tokens: { ada: "secret\n" } }, "http.tokens.ada cannot be sent"],
    [{ jwt: { issuer: "http://id.example.com", audience: "a" } }, "must come over HTTPS"],
    [{ publicUrl: "https://" }, "is not a URL"],
  ])("%j stop the start", async (http, message) => {
    await expect(startGateway({}, { http }).serveHttp({ port: 0 })).rejects.toThrow(message);
  });
});

describe("a request", () => {
  test.each([
    [{ host: "localhost:1" }, 200],
    [{ host: "codemode.example.com" }, 200],
    [{ host: "inner.example.com" }, 200],
    [{ host: "other.example.com" }, 403],
    [{ host: "localhost.example.com" }, 403],
    [{ host: "not a name" }, 403],
    [{ origin: "https://codemode.example.com" }, 200],
    [{ origin: "https://app.example.com" }, 200],
    [{ origin: "http://tools.example.com:3000" }, 200],
    [{ origin: "http://app.example.com" }, 403],
    [{ origin: "null" }, 403],
    [{ authorization: "bearer token-of-ada" }, 200],
    [{ authorization: "Bearer token-of-ad" }, 401],
    [{ authorization: "Basic token-of-ada" }, 401],
    [{ authorization: "Bearer constructor" }, 401],
  ])("with %j gets %i", async (headers, status) => {
    expect((await send(url, { ...ada, ...headers }, PING)).status).toBe(status);
  });

  test("without a token is told which header to send, and gets only the health check", async () => {
    const { headers, text } = await send(`${url}?access_token=token-of-ada`, {}, PING);
    expect([headers["www-authenticate"], text]).toEqual([
      'Bearer realm="codemode"',
      expect.stringContaining("Authorization: Bearer"),
    ]);
    expect((await send(new URL("/metrics", url))).status).toBe(401);
    expect((await send(new URL("/.well-known/oauth-protected-resource/mcp", url))).status).toBe(404);
    expect((await send(new URL("/healthz", url), { host: "balancer" })).text).toBe('{"status":"ok"}');
  });

  test("from a page is shared only with a listed one", async () => {
    const preflight = async (origin: string) =>
      (await send(url, { origin, "access-control-request-headers": "authorization" }, undefined, "OPTIONS"))
        .headers;
    expect(await preflight("https://app.example.com")).toMatchObject({
      "access-control-allow-origin": "https://app.example.com",
      "access-control-allow-headers": "authorization",
    });
    expect(await preflight("http://localhost:3000")).not.toHaveProperty("access-control-allow-origin");
  });

  test.each([
    ["{", "is not JSON"],
    ["[".repeat(100_000) + "]".repeat(100_000), "nested past"],
    ["null", "JSON-RPC"],
    ["[]", "batch"],
  ])("with malformed body %# gets 400", async (body, message) => {
    expect(await send(url, ada, body)).toMatchObject({ status: 400, text: expect.stringContaining(message) });
  });

  test("may end its path with a slash", async () => {
    expect((await send(`${url}/`, ada, PING)).status).toBe(200);
  });

  test("for the health check needs no Host header", async () => {
    const socket = connect(Number(new URL(url).port), "127.0.0.1");
    socket.write("OPTIONS /healthz HTTP/1.0\r\n\r\n");
    expect(await textOf(socket)).toMatch(/^HTTP\/1.1 200/);
  });

  test("to another path is told the right one", async () => {
    expect(await send(new URL("/sse", url))).toMatchObject({
      status: 404,
      text: expect.stringContaining("/mcp"),
    });
  });

  test.each([{}, { "transfer-encoding": "chunked" }])(
    "with %j may fill maxBodySize, and no more",
    async (headers) => {
      const post = (bytes: number) =>
        send(url, { ...ada, ...headers, connection: "keep-alive" }, PING.padEnd(bytes));
      expect((await post(MB)).status).toBe(200);
      expect(await post(MB + 1)).toMatchObject({ status: 413, text: expect.stringContaining("maxBodySize") });
    },
  );

  test.each(["legacy", "modern"] as const)("of a %s host far past that size is told why", async (era) => {
    const { execute } = await join(url, "ada", { era });
    await expect(execute("#".repeat(8 * MB))).rejects.toThrow("maxBodySize");
  });

  test("past a caller's open ones gets 429, while others are served", async () => {
    const unfinished = Array.from({ length: 33 }, () =>
      request(url, { method: "POST", agent: false, headers: { ...ada, expect: "100-continue" } }).on(
        "error",
        () => {},
      ),
    );
    await Promise.all(unfinished.map((each) => once(each, "continue")));
    expect(await send(url, ada, PING)).toMatchObject({ status: 429, headers: { "retry-after": "1" } });
    expect((await send(url, bearer("token-of-bob"), PING)).status).toBe(200);
    for (const each of unfinished) each.destroy();
    await eventually(async () => expect((await send(url, ada, PING)).status).toBe(200));
  });
});

test("without authentication, loopback is served and other names are not", async () => {
  const open = await startInProcess({});
  expect((await send(open.url, {}, PING)).status).toBe(200);
  expect((await send(open.url, { host: "example.com" }, PING)).status).toBe(403);
  await open.server.close();
  await expect(send(open.url, {}, PING)).rejects.toThrow("ECONNREFUSED");
});
