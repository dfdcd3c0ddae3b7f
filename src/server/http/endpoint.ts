import type { IncomingMessage, ServerResponse } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, type McpHttpHandler, type Server } from "@modelcontextprotocol/server";
import { isObject, type Json } from "../../core/json.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { count } from "../../core/text.ts";
import type { Caller } from "../../execution/caller.ts";
import type { Gateway } from "../../gateway.ts";
import { createServer } from "../mcp.ts";
import { readJson } from "./body.ts";
import { Refusal } from "./refusal.ts";

/** One open request. */
interface Exchange {
  caller: Caller;
  id?: Json;
  method?: Json;
  /** Set for a legacy host. */
  server?: Server;
}

/** `/mcp`. Each request gets an MCP server of its own, so all that lasts between two is the caller's. */
export class Endpoint {
  readonly #gateway: Gateway;
  readonly #handler: McpHttpHandler;
  readonly #serve: ReturnType<typeof toNodeHandler>;
  readonly #open = new Map<Caller, Set<Exchange>>();

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
    const onerror = (error: Error): void => gateway.log("debug", error.message);
    this.#handler = createMcpHandler(
      ({ era, authInfo }) => {
        const exchange = authInfo?.extra?.exchange as Exchange;
        const server = createServer(gateway, exchange.caller, { era, isSoleHost: false });
        if (era === "legacy") exchange.server = server;
        return server;
      },
      { onerror },
    );
    this.#serve = toNodeHandler(this.#handler, { onerror });
  }

  /** Whether a host waits for a reply. A subscription would wait for ever. */
  get hasCalls(): boolean {
    const open = [...this.#open.values()].flatMap((exchanges) => Array.from(exchanges));
    return open.some(({ method }) => method !== "subscriptions/listen");
  }

  async answer(request: IncomingMessage, response: ServerResponse, caller: Caller): Promise<void> {
    const { maxBodySize, maxQueuedRuns } = this.#gateway.settings;
    const open = this.#open.get(caller) ?? new Set();
    if (open.size >= maxQueuedRuns + FIXED_LIMITS.spareRequests) {
      const message = `You have ${count(open.size, "request")} open. Try again when some have ended.`;
      throw new Refusal(429, message, { "retry-after": "1" });
    }
    const exchange: Exchange = { caller };
    this.#open.set(caller, open.add(exchange));
    try {
      const body = request.method === "POST" ? await readJson(request, maxBodySize) : undefined;
      if (isObject(body)) Object.assign(exchange, { id: body.id, method: body.method });
      passOnCancellation(body, open);
      const auth = { token: "", clientId: caller.name ?? "", scopes: [], extra: { exchange } };
      await this.#serve(Object.assign(request, { auth }), response, body);
    } finally {
      open.delete(exchange);
      if (open.size === 0) this.#open.delete(caller);
    }
  }

  /** Ends the streams that hosts hold open. */
  close(): Promise<void> {
    return this.#handler.close();
  }
}

/**
 * A legacy host cancels in a request of its own, which the SDK gives to another server than the call's.
 * Two hosts of one caller can have the same id open. Neither is cancelled then.
 */
function passOnCancellation(message: Json | undefined, open: Set<Exchange>): void {
  if (!isObject(message) || message.method !== "notifications/cancelled" || !isObject(message.params)) return;
  const { requestId } = message.params;
  const [meant, other] = [...open].filter(({ id, server }) => server && id !== undefined && id === requestId);
  if (!other) meant?.server?.close().catch(() => {});
}
