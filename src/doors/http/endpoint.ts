import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, type McpHttpHandler, type Server } from "@modelcontextprotocol/server";
import { isObject, type Json, objectOf } from "../../platform/json.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { untilAborted } from "../../platform/abort.ts";
import { count } from "../../platform/text.ts";
import type { Caller } from "../../runs/callers/caller.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { APPS_MARK, declaresApps } from "../mcp/host.ts";
import { createServer } from "../mcp/mcp.ts";
import { readJson } from "./body.ts";
import { Refusal } from "./refusal.ts";

/** The requests that wait for a run. If it is stopped, their own reply can say which writes had finished. */
const WAITS_FOR_RUN: unknown[] = ["tools/call", "tasks/result"];
/** How long such a request gets for that reply once its caller is cut off. */
const LAST_REPLY_MS = 3000;

/** One open request. */
interface Exchange {
  caller: Caller;
  id?: Json;
  method?: Json;
  /** Aborts, with a `Refusal`, when the request must end. */
  ending: AbortController;
  /** Set for a legacy host. */
  server?: Server;
}

/** `/mcp`. Each request gets its own MCP server. State that outlasts a request belongs to the `Caller`. */
export class Endpoint {
  isDraining = false;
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
        // A batch has no one method, and may hold the greeting.
        const greets = [undefined, "initialize", "server/discover"].some((each) => each === exchange.method);
        const server = createServer(gateway, exchange.caller, { era, isSoleHost: false, greets });
        if (era === "legacy") exchange.server = server;
        return server;
      },
      { onerror },
    );
    this.#serve = toNodeHandler(this.#handler, { onerror });
  }

  /** Whether a host waits for a reply. Subscriptions do not count, since they never end by themselves. */
  get hasCalls(): boolean {
    const open = [...this.#open.values()].flatMap((exchanges) => Array.from(exchanges));
    return open.some(({ method }) => method !== "subscriptions/listen");
  }

  /** Those who have a request open. */
  get callers(): Caller[] {
    return [...this.#open.keys()];
  }

  async answer(request: Request, { incoming, outgoing }: HttpBindings, caller: Caller): Promise<void> {
    const { maxBodySize, maxQueuedRuns } = this.#gateway.settings;
    const open = this.#open.get(caller) ?? new Set();
    if (open.size >= maxQueuedRuns + FIXED_LIMITS.spareRequests) {
      const message = `You have ${count(open.size, "request")} open. Try again when some have ended.`;
      throw new Refusal(429, message, { "retry-after": "1" });
    }
    const exchange: Exchange = { caller, ending: new AbortController() };
    const { signal } = exchange.ending;
    this.#open.set(caller, open.add(exchange));
    try {
      const body =
        request.method === "POST" ? await untilAborted(readJson(request, maxBodySize), signal) : undefined;
      if (isObject(body)) Object.assign(exchange, { id: body.id, method: body.method });
      passOnCancellation(body, open);
      if (this.#gateway.settings.expose?.length && isGreetingWithApps(body))
        outgoing.setHeader("mcp-session-id", APPS_MARK + randomUUID());
      const auth = { token: "", clientId: caller.name ?? "", scopes: [], extra: { exchange } };
      await untilAborted(this.#serve(Object.assign(incoming, { auth }), outgoing, body), signal);
    } catch (error) {
      if (!(error instanceof Refusal && outgoing.headersSent)) throw error;
      endStream(outgoing, exchange, error);
    } finally {
      open.delete(exchange);
      if (open.size === 0) this.#open.delete(caller);
    }
  }

  /** Ends a caller's open requests, also those whose body is still arriving, and tells each host why. */
  cutOff(caller: Caller, why: string): void {
    for (const { method, ending } of this.#open.get(caller) ?? []) {
      const end = (): void => ending.abort(new Refusal(403, why, { connection: "close" }));
      if (WAITS_FOR_RUN.includes(method)) setTimeout(end, LAST_REPLY_MS).unref();
      else end();
    }
  }

  /** Ends the streams that hosts hold open. */
  close(): Promise<void> {
    return this.#handler.close();
  }
}

/** A host whose stream ended with no answer in it would wait on, or connect again. */
function endStream(stream: ServerResponse, { id = null }: Exchange, { code, message }: Refusal): void {
  const answer = JSON.stringify({ jsonrpc: "2.0", id, error: { code, message } });
  // The SDK may still write once before it sees that the stream has closed.
  stream.on("error", () => {}).end(`event: message\ndata: ${answer}\n\n`);
}

function isGreetingWithApps(message: Json | undefined): boolean {
  const { method, params } = objectOf(message);
  return method === "initialize" && declaresApps(objectOf(params).capabilities);
}

/**
 * A legacy host sends its cancellation as a separate request, so the SDK gives it to a new server, which does not
 * know the call. This closes the call's own server instead. If two hosts of one caller have the same request id
 * open, it cannot tell which is meant, and cancels neither.
 */
function passOnCancellation(message: Json | undefined, open: Set<Exchange>): void {
  if (!isObject(message) || message.method !== "notifications/cancelled" || !isObject(message.params)) return;
  const { requestId } = message.params;
  const [meant, other] = [...open].filter(({ id, server }) => server && id !== undefined && id === requestId);
  if (!meant || other) return;
  meant.server?.close().catch(() => {});
}
