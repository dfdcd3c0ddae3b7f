import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer as OlderMcpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { describe, expect, test } from "vitest";
import type { Question } from "../../../src/core/source.ts";
import { createSdkServer } from "../../fixtures/servers/sdk-server.mjs";
import { fixtureServer, mockServer, serverConfig } from "../../support/servers.ts";
import {
  call,
  eventually,
  failure,
  inProcessUpstream,
  json,
  open,
  toolNames,
  upstreamOptions,
} from "./harness.ts";
import { remote, serve } from "./web.ts";

const roots = [{ uri: "file:///project" }];
const options = upstreamOptions({ roots: async () => roots });

const state = { added: [], waiting: 0 };
const handler = createMcpHandler(() => createSdkServer(state, () => handler.notify.toolsChanged()), {
  legacy: "reject",
});
const { origin } = await serve(toNodeHandler(handler));

describe.each([
  ["2026-07-28 on stdio", open(serverConfig("sdk", fixtureServer("sdk-server.mjs")), options)],
  ["2026-07-28 over HTTP", open(remote("sdk", origin, { type: "auto" }), options)],
  ["a server object", inProcessUpstream("sdk", createSdkServer(), options)],
])("%s", (_name, upstream) => {
  test("connects, with its instructions", async () => {
    expect(await upstream.load()).toMatchObject({ instructions: "Made with the SDK.", cached: false });
    expect(upstream.status().state).toBe("ready");
  });

  test.each(["eu-west", " 天气\r\nX-Other: 1", "=?base64?eA==?=", ""])(
    "takes the header argument %j",
    async (region) => {
      expect(await json(upstream, "locate", { region })).toEqual({ region });
    },
  );

  test("gets the user's answer and the roots", async () => {
    const questions: Question[] = [];
    const ask = async (question: Question) => {
      questions.push(question);
      return { action: "accept" as const, content: { sure: true } };
    };
    expect(await json(upstream, "confirm", {}, { ask })).toEqual({
      user: { action: "accept", content: { sure: true } },
      where: { roots },
      state: "asked",
    });
    expect(questions).toMatchObject([{ message: "Sure?" }]);
  });

  test("reports progress, and hears of a cancellation", async () => {
    const controller = new AbortController();
    const context = { signal: controller.signal, onProgress: () => controller.abort() };
    expect(await failure(call(upstream, "wait", {}, context))).toMatchObject({ code: "cancelled" });
    await eventually(() => json(upstream, "waiting")).toBe(0);
  });

  test("announces a new tool", async () => {
    await call(upstream, "add_tool", { name: "later" });
    await eventually(() => toolNames(upstream)).toContain("later");
  });
});

test.each(["exit", "ignore"])("a server that would %s on an unknown first method connects", async (habit) => {
  const picky = open(serverConfig("picky", mockServer("--odd-first", habit)));
  expect(await json(picky, "add", { a: 1, b: 2 })).toEqual({ sum: 3 });
});

test("a server object of the SDK's 1.x line is connected again after it closes", async () => {
  const server = new OlderMcpServer({ name: "older", version: "1.0.0" });
  server.registerTool("now", {}, () => ({ content: [], structuredContent: { at: new Date(0) } }));
  const upstream = inProcessUpstream("older", server, options);
  for (let round = 0; round < 2; round++) {
    expect((await call(upstream, "now")).structuredContent).toEqual({ at: "1970-01-01T00:00:00.000Z" });
    await server.close();
  }
  await upstream.close();
  expect(server.isConnected()).toBe(false);
});
