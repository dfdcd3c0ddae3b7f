import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { description, get } from "../api/stage.ts";
import { freePort, sendJson, serve } from "../mcp/web.ts";

export const GOOD_KEY = "key-0f-the-right-kind";
export const BAD_KEY = "key-0f-the-wrong-kind";

const TOOLS = ["read", "fail", "hold"].map((name) => ({
  name,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: true },
}));

/** The description of the API that a `Service` has under /api. */
export const API = description({ "/read": get("read"), "/fail": get("fail"), "/hold": get("hold") });

/** One service with MCP at /mcp and an API under /api. Tests set its fields to change how it behaves. */
export class Service {
  /** Answers each request in place of the service. */
  trouble: ((response: ServerResponse) => unknown) | undefined;
  /** With "calls", anyone may start it and list its tools. */
  checksKey: "always" | "calls" = "always";
  key = GOOD_KEY;
  requests = 0;
  /** The answers to calls of `hold`, which the test has to end. */
  readonly held: ServerResponse[] = [];
  #listening!: Awaited<ReturnType<typeof serve>>;

  static async start(): Promise<Service> {
    const service = new Service();
    await service.listen(await freePort());
    return service;
  }

  get origin(): string {
    return this.#listening.origin;
  }

  async listen(port = this.#listening.port): Promise<void> {
    this.#listening = await serve((request, response) => this.#handle(request, response), port);
  }

  async stop(): Promise<void> {
    const { server } = this.#listening;
    server.close().closeAllConnections();
    await once(server, "close");
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const isMcp = request.url === "/mcp";
    if (isMcp && request.method !== "POST") return response.writeHead(405).end();
    this.requests++;
    const { id, method, params } = JSON.parse((await text(request)) || "{}");
    if (this.trouble) return this.trouble(response);
    const tool = isMcp ? params?.name : request.url!.split("/")[2];
    const given = request.headers.authorization;
    if ((tool || this.checksKey === "always") && given !== `Bearer ${this.key}`)
      return response.writeHead(401).end(`${given} is not known`);
    if (tool === "hold") return this.held.push(response);
    if (!isMcp) return sendJson(response, tool === "read" ? 200 : 404, {});
    if (id === undefined) return response.writeHead(202).end();
    const results: Record<string, object> = {
      initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} } },
      "tools/list": { tools: TOOLS },
      "tools/call": { content: [{ type: "text", text: tool }], isError: tool === "fail" },
    };
    const result = results[method];
    const reply = result ? { result } : { error: { code: -32601, message: "No such method" } };
    return sendJson(response, 200, { jsonrpc: "2.0", id, ...reply });
  }
}

export const answering =
  (status: number, body = "") =>
  (response: ServerResponse) =>
    response.writeHead(status).end(body);
