import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { beforeEach, describe, expect, test } from "vitest";
import { checkSource, listSources } from "../../../src/doors/console/tools.ts";
import type { Desk } from "../../../src/doors/console/desk.ts";
import { createMetrics } from "../../../src/doors/http/metrics.ts";
import { healthReply } from "../../../src/doors/http/upstreams.ts";
import { eventually } from "../../doors/http/team.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer } from "../../support/servers.ts";
import { call } from "../mcp/harness.ts";
import { sendJson, serve } from "../mcp/web.ts";
import { answering, API, GOOD_KEY, Service } from "./stage.ts";

const service = await Service.start();
const streams: SSEServerTransport[] = [];
const events = await serve((request, response) => {
  if (request.method === "POST") return streams.at(-1)!.handlePostMessage(request, response);
  const server = new McpServer({ name: "old", version: "1.0.0" });
  server.registerTool("read", {}, () => ({ content: [] }));
  streams.push(new SSEServerTransport("/messages", response));
  return server.connect(streams.at(-1)!);
});
const headers = { Authorization: `Bearer ${GOOD_KEY}` };
const folder = tempFolder({ "api.json": API, "tool.mjs": "export default () => {" });
const codemode = startGateway(
  {
    web: { url: `${service.origin}/mcp`, type: "http", headers },
    mock: mockServer(),
    slow: { url: `${service.origin}/mcp`, type: "http", headers, timeout: 0.05 },
    sse: { url: `${events.origin}/sse`, type: "sse" },
  } as never,
  {
    apis: { api: { openapi: join(folder, "api.json"), baseUrl: `${service.origin}/api`, headers } },
    llm: { baseUrl: `${service.origin}/v1`, model: "small", apiKey: "not-the-right-key" },
    tools: { broken: { entrypoint: `${join(folder, "tool.mjs")}:default` } },
  } as never,
);
const gateway = await codemode.gateway;
const desk = { gateway, stores: [], viewer: {} } as unknown as Desk;
const metrics = createMetrics(gateway);

/** A call that goes straight to the source. Its failure is what the tests look at afterwards. */
const use = (server: string, tool: string, context = {}, args = {}) =>
  call(gateway.registry.source(server)!, tool, args, {
    endsInMs: () => 0,
    workspace: {} as never,
    ...context,
  }).catch(() => undefined);

/** What the console, `/healthz/upstreams` and the metrics say of a server. It fails if they differ. */
async function shown(name: string) {
  const page = (await listSources(desk, "")).find((source) => source.name === name)!;
  const { upstreams }: any = await (await healthReply(gateway, undefined)).json();
  const lines = (await (await metrics.response()).text()).split("\n");
  const { state, at } = upstreams[name];
  expect(page).toMatchObject(upstreams[name]);
  expect(lines).toContain(
    `codemode_upstream_up{upstream="${name}"} ${Number(["ready", "reachable"].includes(state))}`,
  );
  expect(lines).toContain(
    `codemode_upstream_last_use_timestamp_seconds{upstream="${name}"} ${Date.parse(at) / 1000}`,
  );
  return upstreams[name];
}

describe.each(["web", "api"])("%s", (name) => {
  const stateAfter = async (tool: string) => (await use(name, tool), (await shown(name)).state);
  beforeEach(async () => {
    Object.assign(service, { trouble: undefined, key: GOOD_KEY, checksKey: "always" });
    expect(await stateAfter("read")).toBe("ready");
  });

  test.each<[string, Service["trouble"], string]>([
    ["502", answering(502), "unreachable"],
    ["503", answering(503), "unreachable"],
    ["504", answering(504), "unreachable"],
    ["a reset", (response) => response.destroy(), "unreachable"],
    ["401", answering(401), "refused"],
    ["a 403 that blames the key", answering(403, "Invalid API key"), "refused"],
    [
      "a 403 that asks for a scope",
      (response) => sendJson(response, 403, {}, { "www-authenticate": 'Bearer error="insufficient_scope"' }),
      "refused",
    ],
  ])("%s shows with its time", async (_how, trouble, state) => {
    service.trouble = trouble;
    const before = Date.now();
    await use(name, "read");
    const health = await shown(name);
    expect(health).toMatchObject({ state, use: "call", reason: expect.stringContaining(`"${name}"`) });
    expect(Date.parse(health.at)).toBeGreaterThanOrEqual(before);
  });

  test("a server that has stopped stays down until it is tried again", async () => {
    await service.stop();
    await use(name, "read");
    const down = await shown(name);
    expect(down).toMatchObject({ state: "unreachable", use: "call" });
    await service.listen();
    const { requests } = service;
    expect(await shown(name)).toEqual(down);
    expect(service.requests).toBe(requests);
    await checkSource(desk, name);
    expect(await shown(name)).toMatchObject({ state: "ready", use: "check" });
  });

  test("a try finds a failure that no call has met", async () => {
    service.trouble = answering(503);
    await checkSource(desk, name);
    expect(await shown(name)).toMatchObject({ state: "unreachable", use: "check" });
  });

  test("a tool's own error is no failure of the server", async () => {
    expect(await stateAfter("fail")).toBe("ready");
  });

  test("a 403 for one call is no refusal of the key", async () => {
    service.trouble = (response) => (
      (service.trouble = undefined),
      response.writeHead(403).end("Not your record")
    );
    expect(await stateAfter("read")).toBe(name === "web" ? "ready" : "reachable");
  });

  test("a cancelled call changes nothing", async () => {
    const before = await shown(name);
    const cancel = new AbortController();
    const held = use(name, "hold", { signal: cancel.signal });
    await eventually(() => expect(service.held).toHaveLength(1));
    cancel.abort();
    await held;
    service.held.pop();
    expect(await shown(name)).toEqual(before);
  });

  test("an older call that fails late does not overwrite a newer one", async () => {
    const held = use(name, "hold");
    await eventually(() => expect(service.held).toHaveLength(1));
    const heldAt = Date.now();
    await eventually(() => expect(Date.now()).toBeGreaterThan(heldAt));
    await use(name, "read");
    service.held.pop()!.writeHead(503).end();
    await held;
    expect((await shown(name)).state).toBe("ready");
  });

  test("a call that takes up its run's whole time counts as unanswered", async () => {
    const { error } = await codemode.execute(`await ${name}.hold()`, { timeout: 0.5 });
    service.held.length = 0;
    expect(error?.code).toBe("timeout");
    await eventually(async () =>
      expect(await shown(name)).toMatchObject({
        state: "unreachable",
        reason: expect.stringContaining("time was up"),
      }),
    );
  });

  test.each([
    ["always", "ready"],
    ["calls", "refused"],
  ] as const)("a try ends a refusal only if it has tested the key: checked %s", async (checksKey, state) => {
    Object.assign(service, { checksKey, key: "another" });
    expect(await stateAfter("read")).toBe("refused");
    service.key = GOOD_KEY;
    await checkSource(desk, name);
    expect((await shown(name)).state).toBe(state);
  });
});

test.each([
  [403, "refused"],
  [500, "unreachable"],
])("an MCP server that answers every request with %i is %s", async (status, state) => {
  service.trouble = answering(status);
  await use("web", "read");
  await eventually(async () => expect((await shown("web")).state).toBe(state));
  service.trouble = undefined;
});

test("a process that dies in a call is failed, and the next call makes it ready", async () => {
  await use("mock", "die", {}, { message: "out of memory" });
  expect(await shown("mock")).toMatchObject({
    state: "failed",
    use: "call",
    reason: expect.stringMatching(/code 3[^]*out of memory/),
  });
  await use("mock", "echo");
  expect((await shown("mock")).state).toBe("ready");
});

test("a process that dies while idle is failed, and looking does not start it", async () => {
  const { pid } = JSON.parse((await use("mock", "stats"))!.content[0]!.text as string);
  process.kill(pid, "SIGKILL");
  await eventually(async () =>
    expect(await shown("mock")).toMatchObject({ state: "failed", use: "connection" }),
  );
  expect(gateway.registry.source("mock")!.status().state).toBe("idle");
});

test("an event stream that its server has closed is a lost session, until the next call", async () => {
  await use("sse", "read");
  await streams.at(-1)!.close();
  await eventually(async () =>
    expect(await shown("sse")).toMatchObject({ state: "unreachable", use: "connection" }),
  );
  await use("sse", "read");
  expect((await shown("sse")).state).toBe("ready");
});

test("a call that passes its entry's timeout counts as unanswered", async () => {
  await use("slow", "hold");
  expect(await shown("slow")).toMatchObject({
    state: "unreachable",
    reason: expect.stringContaining('"timeout"'),
  });
});

test("an edit that leaves an entry alone keeps its state", async () => {
  service.trouble = answering(503);
  await use("web", "read");
  const before = await shown("web");
  gateway.configure({ ...gateway.config, settings: { ...gateway.settings, timeout: 77 } });
  expect(await shown("web")).toEqual(before);
  service.trouble = undefined;
});

test("the model and local tools have a state too", async () => {
  await use("codemode", "ask_llm", {}, { prompt: "hello" });
  const model = await shown("codemode.ask_llm");
  expect(model.state).toBe("refused");
  expect(model.reason).not.toContain("not-the-right-key");
  await gateway.registry.source("local")!.load();
  expect(await shown("local")).toMatchObject({
    state: "failed",
    reason: expect.stringContaining("tool.mjs"),
  });
});
