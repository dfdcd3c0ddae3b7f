// An MCP server, `crm`, and an OpenAPI server, `api`, each as staging and as production. They live in the test's
// process and keep nothing: whoever starts them hears of each request, and decides what becomes of it.
import type { IncomingMessage, ServerResponse } from "node:http";
import { text as bodyOf } from "node:stream/consumers";
import { sendJson, serve } from "../../sources/mcp/web.ts";

export type Server = "crm" | "api";
export type Target = "staging" | "production";

export interface Arrival {
  server: Server;
  target: Target;
  key: string;
  /** What a write brings. A read has none. */
  text?: string;
}

export interface Responder {
  answer(value: string): void;
  /** Says clearly that nothing was done. */
  refuse(): void;
  /** Answers with a 503, which leaves that open. */
  fail(): void;
  drop(): void;
}

type Listener = (arrival: Arrival, respond: Responder) => unknown;

const string = { type: "string" };
const TOOLS = [
  { name: "create", inputSchema: { type: "object", properties: { key: string, text: string } } },
  {
    name: "look",
    inputSchema: { type: "object", properties: { key: string } },
    annotations: { readOnlyHint: true },
  },
];

const parameters = [{ name: "key", in: "query", schema: string }];
const binary = { content: { "application/octet-stream": { schema: { ...string, format: "binary" } } } };
const plain = { content: { "text/plain": { schema: string } } };
export const API_DESCRIPTION = {
  openapi: "3.0.0",
  info: { title: "api", version: "1" },
  paths: {
    "/export": { get: { operationId: "export", parameters, responses: { 200: binary } } },
    "/post": { post: { operationId: "post", parameters, requestBody: plain, responses: {} } },
    "/upload": { post: { operationId: "upload", parameters, requestBody: binary, responses: {} } },
  },
};

/** Gives the origin. Each server is under `/<target>/<server>`. */
export async function startServers(listener: Listener): Promise<string> {
  const { origin } = await serve(async (request, response) => {
    const url = new URL(request.url!, origin);
    const [, target, server] = url.pathname.split("/") as [string, Target, Server];
    // A request whose sender died half way through has not arrived.
    const body = await bodyOf(request).catch(() => undefined);
    if (body === undefined) return;
    if (server === "crm") return serveMcp(target, request, body, response, listener);
    const text = request.method === "GET" ? undefined : body;
    return listener(
      { server, target, key: url.searchParams.get("key")!, text },
      {
        ...failuresOf(response),
        answer: (value) => response.writeHead(200, { "content-type": "text/plain" }).end(value),
        refuse: () => response.writeHead(400).end(),
      },
    );
  });
  return origin;
}

function serveMcp(
  target: Target,
  request: IncomingMessage,
  body: string,
  response: ServerResponse,
  listener: Listener,
): unknown {
  if (request.method !== "POST") return response.writeHead(405).end();
  const { id, method, params } = JSON.parse(body);
  const reply = (result: object) => sendJson(response, 200, { jsonrpc: "2.0", id, result });
  if (id === undefined) return response.writeHead(202).end();
  if (method === "initialize") return reply({ protocolVersion: "2025-06-18", capabilities: { tools: {} } });
  if (method === "tools/list") return reply({ tools: TOOLS });
  if (method !== "tools/call") return response.writeHead(400).end();
  return listener(
    { server: "crm", target, ...params.arguments },
    {
      ...failuresOf(response),
      answer: (value) => reply({ content: [], structuredContent: { id: value } }),
      refuse: () => reply({ content: [{ type: "text", text: "Not now." }], isError: true }),
    },
  );
}

function failuresOf(response: ServerResponse): Pick<Responder, "fail" | "drop"> {
  return { fail: () => response.writeHead(503).end(), drop: () => response.destroy() };
}
