import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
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
let isRestarting = false;
const events = await serve((request, response) => {
  if (isRestarting) return response.writeHead(502).end();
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
    `codemode_upstream_up{upstream="${name}"} ${Number(["ready", "reachable", "idle"].includes(state))}`,
  );
  expect(lines).toContain(
    `codemode_upstream_last_use_timestamp_seconds{upstream="${name}"} ${Date.parse(at) / 1000}`,
  );
  return upstreams[name];
}

/** A check follows some failed calls, and the state follows that. */
const settled = (name: string, expected: object) =>
  eventually(async () => {
    const health = await shown(name);
    expect(health).toMatchObject(expected);
    return health;
  });

describe.each(["web", "api"])("%s", (name) => {
  const stateAfter = async (tool: string) => (await use(name, tool), (await shown(name)).state);
  beforeEach(async () => {
    Object.assign(service, { trouble: undefined, key: GOOD_KEY, checksKey: "always" });
    expect(await stateAfter("read")).toBe("ready");
  });

  test.each<[string, Service["trouble"], string, string?]>([
    ["502", answering(502), "unreachable"],
    ["503", answering(503), "unreachable"],
    ["504", answering(504), "unreachable", "check"],
    ["500", answering(500), "unreachable", "check"],
    ["a reset", (response) => response.destroy(), "unreachable", "check"],
    ["401", answering(401), "refused"],
    ["a 403 that blames the key", answering(403, "Invalid API key"), "refused"],
    [
      "a 403 that asks for a scope",
      (response) => sendJson(response, 403, {}, { "www-authenticate": 'Bearer error="insufficient_scope"' }),
      "refused",
    ],
  ])("%s shows with its time", async (_how, trouble, state, kind = "call") => {
    service.trouble = trouble;
    const before = Date.now();
    await use(name, "read");
    const health = await settled(name, { state });
    expect(health).toMatchObject({ use: kind, reason: expect.stringContaining(`"${name}"`) });
    expect(Date.parse(health.at)).toBeGreaterThanOrEqual(before);
  });

  test("a server that has stopped stays down until it is tried again", async () => {
    await service.stop();
    await use(name, "read");
    const down = await settled(name, { state: "unreachable" });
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

  test.each<[string, NonNullable<Service["trouble"]>]>([
    ["400", answering(400, "No patient Grace")],
    ["403", answering(403, "Grace is not your record")],
    ["a 403 about a page token", answering(403, "Invalid page token for Grace")],
    ["429", answering(429, "Too many calls for Grace")],
    ["500", answering(500, "Cannot parse Grace")],
    ["504", answering(504, "Grace took too long")],
    ["a reset", (response) => response.destroy()],
  ])("%s for one call leaves the server up, and its text is not shown", async (_how, trouble) => {
    const before = await shown(name);
    await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(before.at)));
    service.trouble = (response) => ((service.trouble = undefined), trouble(response));
    await use(name, "read");
    const { state, reason = "" } = await settled(name, { at: expect.not.stringMatching(before.at) });
    expect(state).toMatch(/^(ready|reachable)$/);
    expect(reason).not.toContain("Grace");
  });

  test("a check that is broken off is sent once more", async () => {
    let resets = 0;
    service.trouble = (response) => {
      if (++resets === 2) service.trouble = undefined;
      response.destroy();
    };
    await use(name, "read");
    await settled(name, { state: "reachable" });
  });

  test("what a server that is down says to one call is not shown", async () => {
    service.trouble = answering(503, "No backend for Grace");
    await use(name, "read");
    expect((await settled(name, { state: "unreachable" })).reason).not.toContain("Grace");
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

  test("a tool that takes up its run's whole time leaves the server up", async () => {
    const { error } = await codemode.execute(`await ${name}.hold()`, { timeout: 1.5 });
    service.held.length = 0;
    expect(error?.code).toBe("timeout");
    await settled(name, { state: "reachable", reason: expect.stringContaining("time was up") });
  });

  test("a server that answers nothing is down, until it answers the check", async () => {
    const { config } = gateway;
    gateway.configure({ ...config, settings: { ...config.settings, startTimeout: 0.05 } });
    onTestFinished(() => gateway.configure(config));
    service.trouble = (response) => service.held.push(response);
    await codemode.execute(`await ${name}.read()`, { timeout: 0.5 });
    await settled(name, { state: "unreachable", use: "check" });
    service.trouble = undefined;
    await eventually(() => expect(service.held.length).toBeGreaterThan(name === "web" ? 2 : 1));
    for (const response of service.held.splice(0)) response.writeHead(429).end();
    await settled(name, { state: "reachable", use: "check" });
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

test.each<[string, Service["trouble"], string]>([
  ["403", answering(403), "refused"],
  ["400", answering(400), "unreachable"],
  [
    "a web page",
    (response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>Back soon"),
    "unreachable",
  ],
])("an MCP server that answers every request with %s is down", async (_how, trouble, state) => {
  await use("web", "read");
  service.trouble = trouble;
  await use("web", "read");
  await settled("web", { state });
  service.trouble = undefined;
});

test("a process that dies in a call is failed, and the next call makes it ready", async () => {
  await use("mock", "die", {}, { message: "No patient Grace" });
  expect(await shown("mock")).toMatchObject({
    state: "failed",
    use: "call",
    reason: 'The server "mock" exited with code 3.',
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

test("a process that was asked to stop between calls is idle", async () => {
  const { pid } = JSON.parse((await use("mock", "stats"))!.content[0]!.text as string);
  process.kill(pid, "SIGTERM");
  await settled("mock", { state: "idle", use: "connection" });
});

test("an event stream that was closed is opened again, which shows whether its server is up", async () => {
  await use("sse", "read");
  await streams.at(-1)!.close();
  await settled("sse", { state: "ready", use: "start" });

  await use("sse", "read");
  isRestarting = true;
  await streams.at(-1)!.close();
  await settled("sse", { state: "failed", use: "start" });
  isRestarting = false;
  await settled("sse", { state: "ready", use: "start" });

  // Nobody has used this stream, so a server that closes each one is not asked for ever.
  await streams.at(-1)!.close();
  await settled("sse", { state: "idle", use: "connection" });
});

test("a call that passes its entry's timeout leaves the server up", async () => {
  await use("slow", "hold");
  await settled("slow", { state: "reachable", reason: expect.stringContaining('"timeout"') });
});

test("an edit that leaves an entry alone keeps its state", async () => {
  service.trouble = answering(503);
  await use("web", "read");
  const before = await shown("web");
  gateway.configure({ ...gateway.config, settings: { ...gateway.settings, timeout: 77 } });
  expect(await shown("web")).toEqual(before);
  service.trouble = undefined;
});

test("what the model says of a prompt is not shown", async () => {
  service.trouble = (response) => sendJson(response, 400, { error: { message: "Grace is too long" } });
  await use("codemode", "ask_llm", {}, { prompt: "Grace" });
  service.trouble = undefined;
  expect((await shown("codemode.ask_llm")).reason).toMatch(/failed: HTTP 400\.$/);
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

test("a local tool whose worker ends in one call is up for the next", async () => {
  writeFileSync(
    join(folder, "tool.mjs"),
    'export const defaultSchema = { type: "object" }; export default () => Deno.exit(2);',
  );
  expect((await codemode.execute("await local.broken()")).error?.message).toContain("status 2");
  expect((await shown("local")).state).toBe("reachable");
});
