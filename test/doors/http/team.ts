import { request as httpRequest, type IncomingHttpHeaders } from "node:http";
import { text as readAll } from "node:stream/consumers";
import { afterAll, vi } from "vitest";
import type { CodeModeOptions, Settings } from "../../../src/index.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { replyOf } from "../../support/host.ts";
import { type ClientOptions, connectClient, spawnServer } from "./serving.ts";

const endings: (() => Promise<unknown>)[] = [];
afterAll(async () => {
  for (const end of endings.toReversed()) await end();
});

/** Each caller's token is `token-of-<name>`. */
export function tokensOf(...names: string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, `token-of-${name}`]));
}

/** The built CLI with `config` as its `.mcp.json`, stopped when the test file ends. */
export async function startTeam(config: object, env?: object, address?: string) {
  const folder = tempFolder({ ".mcp.json": config });
  const server = await spawnServer(folder, env, address);
  endings.push(() => server.stop());
  return { ...server, folder };
}

/** A server in the test's own process. */
export async function startInProcess(settings: Settings, options: CodeModeOptions = {}) {
  const codemode = startGateway({}, settings, options);
  const server = await codemode.serveHttp({ port: 0 });
  return { url: server.url, server, gateway: await codemode.gateway };
}

export type Member = Awaited<ReturnType<typeof join>>;

/** A real client, as the caller `name`. */
export async function join(url: string, name: string | undefined, options: ClientOptions = {}) {
  const { call, ...rest } = await connectClient(url, { token: name && `token-of-${name}`, ...options });
  endings.push(() => rest.client.close());
  return {
    ...rest,
    execute: async (input: string | object, more?: object) => replyOf(await call(input, more)),
  };
}

export const PING = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });

/** One request as it is written. `fetch` would not let a test set its Host. */
export function send(url: string | URL, headers: object = {}, body?: string, method = body ? "POST" : "GET") {
  const usual = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  return new Promise<{ status?: number; headers: IncomingHttpHeaders; text: string }>((resolve, reject) => {
    httpRequest(url, { method, headers: { ...usual, ...headers }, agent: false }, (reply) => {
      readAll(reply).then(
        (text) => resolve({ status: reply.statusCode, headers: reply.headers, text }),
        reject,
      );
    })
      .on("error", reject)
      .end(body);
  });
}

export function bearer(token: string): object {
  return { authorization: `Bearer ${token}` };
}

/** Repeats `check` until it no longer throws. */
export function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  return vi.waitFor(check, { timeout: 60_000, interval: 25 });
}
