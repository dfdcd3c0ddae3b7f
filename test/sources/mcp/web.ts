import { randomInt } from "node:crypto";
import { once } from "node:events";
import {
  createServer,
  type IncomingMessage,
  type RequestListener,
  type Server,
  type ServerResponse,
} from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll } from "vitest";
import type { HttpTransport, ServerConfig } from "../../../src/core/config.ts";
import { parseJson, stringifyJson } from "../../../src/platform/json.ts";

const servers: Server[] = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

/** An HTTP server on loopback that lasts until the test file ends. */
export async function serve(listener?: (...args: Parameters<RequestListener>) => unknown, port = 0) {
  const server = createServer((request, response) => void listener?.(request, response)).listen(
    port,
    "127.0.0.1",
  );
  servers.push(server);
  await once(server, "listening");
  const bound = (server.address() as AddressInfo).port;
  return { server, port: bound, origin: `http://127.0.0.1:${bound}` };
}

/** A port that was free a moment ago. It is below those that the system hands out, so no other socket gets it by chance. */
export async function freePort(): Promise<number> {
  const free = await serve(undefined, randomInt(20_000, 32_000)).catch(() => undefined);
  if (!free) return freePort();
  await once(free.server.close(), "close");
  return free.port;
}

export function remote(name: string, url: string, transport: Partial<HttpTransport> = {}): ServerConfig {
  return { name, transport: { type: "http", url, headers: {}, ...transport } };
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(stringifyJson(body));
}

const TOOLS = ["echo", "headers", "big", "write"].map((name) => ({
  name,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: name !== "write" },
}));

/** A Streamable HTTP server of MCP 2025-06-18, with sessions. Tests set its fields to change how it behaves. */
export class LegacyServer {
  readonly sessions = new Set<string>();
  readonly writes: unknown[] = [];
  /** Reply as an event stream, not as JSON. */
  streams = false;
  /** Spread each reply over many lines. */
  indent: number | undefined;
  /** More keys for each reply. */
  extras = {};
  unknownSessionStatus = 404;
  /** Takes over once a write is stored. */
  afterWrite: ((response: ServerResponse) => unknown) | undefined;
  lastMeta: any;
  #sessionCount = 0;

  handle = async (request: IncomingMessage, response: ServerResponse) => {
    let session = String(request.headers["mcp-session-id"]);
    if (request.method === "DELETE") this.sessions.delete(session);
    if (request.method !== "POST") return response.writeHead(405).end();

    const { id, method, params }: any = parseJson(await text(request));
    if (method === "initialize") this.sessions.add((session = `session-${++this.#sessionCount}`));
    if (!this.sessions.has(session))
      return response.writeHead(this.unknownSessionStatus).end("No valid session");
    if (id === undefined) return response.writeHead(202).end();
    this.lastMeta = params._meta;
    if (params.name === "write") this.writes.push(params.arguments);
    if (params.name === "write" && this.afterWrite) return this.afterWrite(response);

    const reply = { jsonrpc: "2.0", id, result: resultOf(method, params, request), ...this.extras };
    const headers = { "mcp-session-id": session };
    if (!this.streams) return sendJson(response, 200, reply, headers);
    response.writeHead(200, { "content-type": "text/event-stream", ...headers });
    const data = stringifyJson(reply, this.indent).replaceAll("\n", "\r\ndata: ");
    return response.end(`: hello\r\n\r\nevent: message\r\ndata: ${data}\r\n\r\n`);
  };
}

function resultOf(method: string, params: any, request: IncomingMessage) {
  if (method === "initialize") return { protocolVersion: "2025-06-18", capabilities: { tools: {} } };
  if (method === "tools/list") return { tools: TOOLS };
  if (params.name === "big") {
    // In an event of many lines, each half is then within a limit that the whole passes.
    const half = { type: "text", text: "x".repeat(params.arguments.chars / 2) };
    return { content: [half, half] };
  }
  return { content: [], structuredContent: params.name === "headers" ? request.headers : params.arguments };
}
