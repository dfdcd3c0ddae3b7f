import { setTimeout as sleep } from "node:timers/promises";
import {
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { replyIdOf } from "../lines.ts";
import type { Wire, WireEvents, WireRules } from "../wire.ts";
import { guardBody, isEventStream, withoutNullOutcome } from "./bodies.ts";
import { Credentials } from "../../auth/credentials.ts";
import { fetchFault, isSessionRefusal, statusFault, transportFault } from "./faults.ts";
import { IntegerShield } from "./integers.ts";
import { endpointOf, type Remote } from "../../../core/remote.ts";
import { serverFetch } from "./fetch.ts";

/** How long a close waits for the server to end the session. */
const FAREWELL_MS = 1000;
const REQUEST_ID = /^\{"jsonrpc":"2\.0","id":(\d+),"method"/;
/** More of a reply is kept than is quoted, so that the cut does not split a secret before it is masked. */
const KEPT_CHARS = 4096;

/** The SDK's Streamable HTTP or SSE transport, over a `fetch` that adds credentials, limits and exact integers. */
export function openHttp(remote: Remote, { maxBytes, env }: WireRules, events: WireEvents): Wire {
  const isStreamableHttp = remote.transport.type === "http";
  const endpoint = endpointOf(remote);
  const credentials = new Credentials(remote, env);
  const authorizedFetch = serverFetch(credentials, !isStreamableHttp);
  const integers = new IntegerShield();
  /** The replies that have arrived, and that the transport has not passed on yet. */
  const unread = new Set<number>();
  /** The start of each reply that came whole and not as a stream, by the id of a request that it has not answered. */
  const wholeReplies = new Map<number, string>();
  let started: Promise<void> | undefined;
  let closed: Promise<void> | undefined;
  /** The SSE transport turns a failed `fetch` into bare text, so the error itself is kept here. */
  let lastFault: Error | undefined;

  const Kind = isStreamableHttp ? StreamableHTTPClientTransport : SSEClientTransport;
  const transport: Transport = new Kind(endpoint, {
    fetch: (url, init = {}) =>
      guardedFetch(url, init).catch((error: unknown) =>
        Promise.reject((lastFault = fetchFault(error, endpoint))),
      ),
  });
  transport.onmessage = (message) => {
    if ("id" in message) unread.delete(Number(message.id));
    if ("id" in message && typeof message.id === "number" && !("method" in message))
      wholeReplies.delete(message.id);
    events.onMessage(integers.unmarkMessage(message));
  };

  function inspect(json: string, requestId: string | undefined): string {
    if (isSessionRefusal(json)) throw statusFault(404, json, true);
    if (requestId) wholeReplies.set(Number(requestId), json.slice(0, KEPT_CHARS));
    const id = replyIdOf(json);
    if (id !== undefined) unread.add(id);
    return integers.markText(json);
  }

  async function guardedFetch(url: string | URL, init: RequestInit): Promise<Response> {
    const body = typeof init.body === "string" ? integers.unmarkText(init.body) : undefined;
    const raw = await authorizedFetch(url, { ...init, body });
    // After a 202 the reply may still come on another stream.
    const isWhole = isStreamableHttp && raw.status === 200 && !isEventStream(raw);
    const requestId = isWhole ? REQUEST_ID.exec(body ?? "")?.[1] : undefined;
    const response = await guardBody(raw, {
      maxBytes,
      rewrite: (json) => (raw.ok ? inspect(withoutNullOutcome(json), requestId) : json),
      onOversized: events.onOversized,
    });
    // A server need not support GET or DELETE, and the transport handles their refusal itself.
    if (response.status < 400 || (isStreamableHttp && init.method !== "POST")) return response;
    const hasSession = isStreamableHttp
      ? new Headers(init.headers).has("mcp-session-id")
      : body !== undefined;
    const text = credentials.mask(await response.text());
    throw statusFault(response.status, text, hasSession);
  }

  async function start(): Promise<void> {
    await transport.start().catch((error: unknown) => Promise.reject(lastFault ?? error));
    // An SSE session ends with its stream. The transport would open another, and never initialize it.
    transport.onerror = (error) => {
      if (error instanceof SseError) events.onEnd("has closed its event stream");
      // The transport reads messages in order, and does not say which one it could not parse.
      const [id] = ["SyntaxError", "ZodError"].includes(error.name) ? unread : [];
      if (id !== undefined && unread.delete(id)) events.onMalformed(id, error);
    };
  }

  async function close(): Promise<void> {
    if (transport instanceof StreamableHTTPClientTransport) {
      const farewell = transport.terminateSession().catch(() => {});
      await Promise.race([farewell, sleep(FAREWELL_MS, undefined, { ref: false })]);
    }
    await transport.close();
  }

  return {
    isStreamableHttp,
    async send(message, options) {
      const id = message.method ? Number(message.id) : Number.NaN;
      try {
        await (started ??= start());
        await transport.send(JSON.parse(integers.markMessage(message)), options);
        // Nothing more will come, so a request that is still open has been left unanswered.
        const reply = wholeReplies.get(id);
        if (reply) events.onMalformed(id, `it answers no request: ${credentials.mask(reply)}`);
      } catch (error) {
        throw transportFault(error);
      } finally {
        wholeReplies.delete(id);
      }
    },
    setProtocolVersion: (version) => transport.setProtocolVersion?.(version),
    close: () => (closed ??= close()),
  };
}
