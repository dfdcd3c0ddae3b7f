import { describe, expect, test, vi } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { startHost } from "../../support/host.ts";
import { everythingServer, fixtureServer, mockServer, serverConfig } from "../../support/servers.ts";
import { call, failure, open } from "./harness.ts";
import { LegacyServer, remote, sendJson, serve } from "./web.ts";

const gateway = startGateway({
  odd: fixtureServer("odd.mjs"),
  modern: fixtureServer("odd.mjs", "modern"),
  everything: everythingServer(),
  mock: { ...mockServer(), env: { API_TOKEN: "tok-0123456789" } },
});
const raw = (line: string) => `await odd.raw(line=${JSON.stringify(line)})`;

test.each([
  ['{"jsonrpc":"2.0","id":$ID,"result":{"structuredContent":{"x":NaN}}}', /not valid JSON-RPC.*NaN/],
  ['{"result":{"structuredContent":{"x":-Infinity}},"jsonrpc":"2.0","id":$ID}', /not valid JSON-RPC/],
  ['{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"a\nb"}]}}', /not valid JSON-RPC/],
  ['{"jsonrpc":"2.0","id":$ID,"result":{"method":"pearson","r":NaN}}', /not valid JSON-RPC/],
  ['{"result":{"method":"pearson","r":NaN},"jsonrpc":"2.0","id":$ID}', /not valid JSON-RPC/],
  ['{"level":"info","id":$ID,"result":"logged"}\n{"id":$ID,"result":"real"}', /^real$/],
  ['{"jsonrpc":"2.0","id":$ID}', /neither a result nor an error/],
  ['{"jsonrpc":"2.0","id":$ID,"error":"no quota"}', /ToolError: odd.raw: no quota/],
  ['{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}', /Parse error/],
  ['{"jsonrpc":"2.0","id":"$ID","result":"bare"}', /^bare$/],
  ['{"jsonrpc":"2.0","id":$ID,"result":{"rows":[1]}}', /^{"rows": \[1\]}$/],
  ['{\n  "jsonrpc": "2.0",\n  "id": $ID,\n  "result": {\n    "content": "spread"\n  }\n}', /^spread$/],
])("the reply %s ends its call at once", async (line, expected) => {
  expect((await gateway.execute(raw(line))).reply).toMatch(expected);
});

test("over HTTP, a reply that is not JSON ends its call though the stream stays open", async () => {
  const server = new LegacyServer();
  server.afterWrite = (response) =>
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .write('data: {"jsonrpc":"2.0","id":4,"result":{"x":NaN}}\n\n');
  const error = await failure(call(open(remote("web", (await serve(server.handle)).origin)), "write"));
  expect([error.message, error.details]).toEqual([
    expect.stringContaining("not valid JSON-RPC"),
    { mayHaveRun: true },
  ]);
});

test("over HTTP, a bare result is delivered as from stdio, and an event of another type is no reply", async () => {
  const server = new LegacyServer();
  const event = (type: string) => `event: ${type}\ndata: {"jsonrpc":"2.0","id":4,"result":"${type}"}\n\n`;
  server.afterWrite = (response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end(event("log") + event("message"));
  const { content } = await call(open(remote("web", (await serve(server.handle)).origin)), "write");
  expect(content).toEqual([{ type: "text", text: "message" }]);
});

test.each([
  '"error":{"code":-32001,"message":"Request timed out"}',
  '"result":{"isError":true,"content":"Request timed out"}',
  '"result":{"isError":true,"content":"MCP error -32000: Connection closed"}',
  '"result":{"isError":true,"content":"Post /orders: context deadline exceeded"}',
])(
  "a write that a proxy answers with %s raises ToolError, and a retry does not send it again",
  async (answer) => {
    const code = raw(`{"jsonrpc":"2.0","id":$ID,${answer}}`);
    const failed = await gateway.execute(code);
    expect([failed.error?.type, failed.reply]).toEqual([
      "ToolError",
      expect.stringContaining("unknown outcome"),
    ]);
    const { reply } = await gateway.execute(code, { resume: failed.id });
    expect(reply).toContain("Stopped before sending");
    expect(reply).toContain('list it under "readOnly"');
  },
);

test("a server that logs what it receives to stdout still gives its result", async () => {
  expect((await gateway.execute("await odd.touch(logs=True)")).reply).toBe('{"done": "logged"}');
});

test("over HTTP, a whole reply that answers no request ends its call, and is quoted", async () => {
  const server = new LegacyServer();
  const error = { code: -32603, message: "Out of memory" };
  server.afterWrite = (response) => sendJson(response, 200, { jsonrpc: "2.0", error });
  const failed = await failure(call(open(remote("web", (await serve(server.handle)).origin)), "write"));
  expect([failed.message, failed.details]).toEqual([
    expect.stringContaining("Out of memory"),
    { mayHaveRun: true },
  ]);
});

test("an error that asks for a page to be opened goes to the user, and the call is then made again", async () => {
  const ask = vi.fn(() => ({ action: "accept" as const }));
  expect((await gateway.execute("await odd.pay()", { ask })).output).toEqual({ done: "pay" });
  expect(ask).toHaveBeenCalledWith(
    expect.objectContaining({ mode: "url", url: "https://pay.example/x" }),
    expect.anything(),
  );
});

test("an empty cursor is followed once", async () => {
  expect((await gateway.execute("await odd.late()")).output).toEqual({ done: "late" });
});

test("a tool that an earlier call adds works in the same script, and an unknown one is still refused first", async () => {
  expect((await gateway.execute("await odd.touch()\nawait odd.invoice()")).reply).toContain(
    "Nothing was run",
  );
  expect((await gateway.execute('await odd.enable(set="billing")\nawait odd.invoice()')).reply).toBe(
    '{"done": "invoice"}',
  );
});

test("a server that announces a change with every list is not listed for ever", async () => {
  const upstream = open(serverConfig("restless", fixtureServer("odd.mjs", "restless")));
  await upstream.load();
  expect((await upstream.load({ refresh: true })).tools).not.toEqual([]);
});

test("the digits of a Decimal reach the server, and are validated as a number", async () => {
  const { output } = await gateway.execute(
    'await odd.touch(amount=Decimal("12345678901234567.89"))\n(await odd.seen())[-1]',
  );
  expect(output).toContain('"amount":12345678901234567.89}');
  const { error } = await gateway.execute('await mock.say(text=Decimal("12345678901234567.89"))');
  expect(error?.code).toBe("validation");
});

test("a failure's structured content is on the exception, and its secrets are masked", async () => {
  const content = [{ type: "text", text: "bad key tok-0123456789" }];
  const result = JSON.stringify({
    isError: true,
    content,
    structuredContent: { code: "quota", key: "tok-0123456789" },
  });
  const code = `try:\n  await mock.reply(result=${result})\nexcept codemode.ToolError as e:\n  [e.text, e.data.code, e.data.key]`;
  expect((await gateway.execute(code)).output).toEqual(["bad key ***", "quota", "***"]);
});

test("the host hears of a changed list, and nothing of one that is announced and the same", async () => {
  const host = await startHost({ config: { mcpServers: { mock: mockServer() } } });
  await host.execute("await mock.get()");
  await host.client.listTools();
  const heard = vi.fn();
  host.client.fallbackNotificationHandler = async ({ method }: any) => heard(method);
  // The second "echo" is dropped from the listing, and the pause lets a notification come if one is due.
  await host.execute("await mock.add_tool(name='echo')\nawait asyncio.sleep(0.6)");
  expect(heard).not.toHaveBeenCalled();
  await host.execute("await mock.add_tool(name='fresh')");
  await vi.waitFor(() => expect(heard.mock.calls).toEqual([["notifications/tools/list_changed"]]), 60_000);
});

describe.each([200, 400])("a session that is forgotten with status %i", (status) => {
  async function forgetful(id: "own" | "null") {
    const server = new LegacyServer();
    const { origin } = await serve(async (request, response) => {
      const session = request.headers["mcp-session-id"];
      if (request.method !== "POST" || !session || server.sessions.has(String(session)))
        return server.handle(request, response);
      const asked = JSON.parse((await request.toArray()).join(""));
      const error = { code: -32000, message: "Session not found" };
      return sendJson(response, status, { jsonrpc: "2.0", id: id === "own" ? asked.id : null, error });
    });
    const upstream = open(remote("web", origin));
    await upstream.load();
    return { server, upstream };
  }

  test.each(["own", "null"] as const)("is renewed, with the error's id %s", async (id) => {
    const { server, upstream } = await forgetful(id);
    server.sessions.clear();
    await call(upstream, "write", { n: 1 });
    expect(server.writes).toEqual([{ n: 1 }]);
  });

  test("is renewed for every call of a gather, and each write runs once", async () => {
    const { server, upstream } = await forgetful("own");
    server.sessions.clear();
    await Promise.all([1, 2, 3, 4].map((n) => call(upstream, "write", { n })));
    expect(server.writes).toHaveLength(4);
  });

  test("is not assumed when a tool speaks of a session of its own", async () => {
    const { server, upstream } = await forgetful("own");
    const error = { code: -32000, message: "Browser session not found" };
    server.afterWrite = (response) => sendJson(response, status, { jsonrpc: "2.0", id: 4, error });
    expect((await call(upstream, "write")).isError).toBe(true);
    expect(server.writes).toHaveLength(1);
  });
});

describe("a server's task", () => {
  test("gives its result, for a tool that must be called as one", async () => {
    const { outputText } = await gateway.execute("await everything.simulate_research_query(topic='moles')");
    expect(outputText).toContain("Research Report: moles");
  });

  test("can ask the user, in the extension of MCP 2026-07-28", async () => {
    const ask = () => ({ action: "accept" as const, content: { metres: 3 } });
    const { output } = await gateway.execute("await modern.job(asks=True)", { ask });
    expect(output).toEqual({ action: "accept", content: { metres: 3 } });
  });

  test.each(["odd", "modern"])(
    "that %s completes without a result ends, and may have run",
    async (server) => {
      const { reply } = await gateway.execute(`await ${server}.job(status="completed")`);
      expect(reply).toMatch(/UpstreamError.*The outcome is unknown/);
    },
  );

  test("is cancelled with its run, and its outcome is unknown", async () => {
    const { reply } = await gateway.execute("await modern.job()", { timeout: 1 });
    expect(reply).toContain("unknown outcome");
    expect((await gateway.execute("await modern.seen()")).output).toContain("cancelled");
  });
});
