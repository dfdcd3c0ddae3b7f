// The SDK's transports keep the session, follow redirects and resume broken streams. They never read a message,
// since they round integers past 2^53 and refuse odd replies. The peer gets each one as it does from stdio.
import { setTimeout as sleep } from "node:timers/promises";
import {
  type JSONRPCMessage,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { parseMessage, replyIdOf } from "../lines.ts";
import { OversizedReply, type Wire, type WireEvents, type WireRules } from "../wire.ts";
import { eventFilter } from "./bodies.ts";
import { Credentials } from "../../auth/credentials.ts";
import { isOurs, isSessionRefusal, statusFault, transportFault } from "./faults.ts";
import { endpointOf, type Remote } from "../../../core/remote.ts";
import type { Fetch } from "../../../platform/fetch.ts";
import { cookieFetch } from "../../auth/cookies.ts";
import { DeliveryError } from "../../delivery-error.ts";
import { networkFault } from "../../network-fault.ts";
import { isObject, type JsonObject, stringifyJson } from "../../../platform/json.ts";
import { readAll } from "../../../platform/buffers.ts";

/** How long a close waits for the server to end the session. */
const FAREWELL_MS = 1000;
const REQUEST_ID = /^\{"jsonrpc":"2\.0","id":(\d+),"method"/;
/** More of a reply is kept than is quoted, so that the cut does not split a secret before it is masked. */
const KEPT_CHARS = 4096;
/** Shows a transport that a stream has had its reply, so that it does not resume the stream. */
const BLANK_REPLY = '{"jsonrpc":"2.0","id":0,"result":{}}';

/** The SDK's Streamable HTTP or SSE transport, over a `fetch` that adds credentials and limits. */
export function openHttp(remote: Remote, { maxBytes, env }: WireRules, events: WireEvents): Wire {
  const isStreamableHttp = remote.transport.type === "http";
  const endpoint = endpointOf(remote);
  const credentials = new Credentials(remote, env);
  const authorizedFetch = serverFetch(credentials, !isStreamableHttp);
  /** The replies that came whole and not as a stream, by the id of their request. */
  const wholeReplies = new Map<number, string>();
  let started: Promise<void> | undefined;
  let closed: Promise<void> | undefined;
  /** The SSE transport turns a failed `fetch` into bare text, so the error itself is kept here. */
  let lastFault: Error | undefined;

  const Kind = isStreamableHttp ? StreamableHTTPClientTransport : SSEClientTransport;
  const transport: Transport = new Kind(endpoint, {
    fetch: (url, init = {}) =>
      guardedFetch(url, init).catch((error: unknown) =>
        Promise.reject((lastFault = isOurs(error) ? error : networkFault(error, endpoint))),
      ),
  });

  /** Gives the message to the peer, and returns what the transport reads in its place. */
  function take(json: string): string {
    if (isSessionRefusal(json)) throw statusFault(404, json, true);
    try {
      const message = parseMessage(json);
      events.onMessage(message);
      return isObject(message) && ("result" in message || "error" in message) ? BLANK_REPLY : "";
    } catch (error) {
      const id = replyIdOf(json);
      if (id !== undefined) events.onMalformed(id, error);
      return "";
    }
  }

  async function guardedFetch(url: string | URL, init: RequestInit): Promise<Response> {
    const body: string | undefined = typeof init.body === "string" ? JSON.parse(init.body) : undefined;
    const response = await authorizedFetch(url, { ...init, body });
    if (response.ok && /^text\/event-stream/i.test(response.headers.get("content-type") ?? "")) {
      const filter = eventFilter(maxBytes, take, events.onOversized);
      return new Response(response.body?.pipeThrough(filter), response);
    }
    const whole = await readAll(response.body, (bytes) => {
      if (bytes > maxBytes()) throw new OversizedReply();
    });
    const text = whole.toString();
    if (response.ok && isSessionRefusal(text)) throw statusFault(404, text, true);
    // After a 202 the reply may still come on another stream.
    const requestId = isStreamableHttp && response.status === 200 && REQUEST_ID.exec(body ?? "")?.[1];
    if (requestId) wholeReplies.set(Number(requestId), text);
    // A server need not support GET or DELETE, and the transport handles their refusal itself.
    if (response.status < 400 || (isStreamableHttp && init.method !== "POST"))
      return new Response(response.body && (response.ok ? BLANK_REPLY : text), response);
    const hasSession = isStreamableHttp
      ? new Headers(init.headers).has("mcp-session-id")
      : body !== undefined;
    throw statusFault(response.status, credentials.mask(text), hasSession);
  }

  async function start(): Promise<void> {
    await transport.start().catch((error: unknown) => Promise.reject(lastFault ?? error));
    // An SSE session ends with its stream. The transport would open another, and never initialize it.
    transport.onerror = (error) => {
      if (error instanceof SseError) events.onEnd("has closed its event stream");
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
        await transport.send(withExactText(message), options);
        const reply = wholeReplies.get(id);
        if (reply === undefined) return;
        take(reply);
        // Nothing more will come, so a request that is still open has been left unanswered.
        if (replyIdOf(reply) !== id)
          events.onMalformed(id, `it answers no request: ${credentials.mask(reply.slice(0, KEPT_CHARS))}`);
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

/** `fetch` with one MCP server's credentials and cookies. A refusal of the credentials is an error. */
function serverFetch(credentials: Credentials, isSse: boolean): Fetch {
  const send = cookieFetch();
  return async (url, init = {}) => {
    let last: Response | undefined;
    const { answer, refusal } = await credentials.authorize(async (headers) => {
      await last?.body?.cancel();
      for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
      return (last = await send(url, init, headers));
    });
    if (!refusal) return answer;
    await answer.body?.cancel();
    // The GET stream for list changes is optional, and the scopes that it asks for may differ from those of calls.
    if (refusal.challenge && (init.method !== "GET" || isSse))
      await credentials.noteChallenge(refusal.challenge);
    throw new DeliveryError(refusal.advice, { status: answer.status, mayHaveRun: false, shows: "refused" });
  };
}

/** A transport serialises this as one string, which holds the message's exact JSON. `guardedFetch` sends that. */
function withExactText(message: JsonObject): JSONRPCMessage {
  const copy = { ...message } as JSONRPCMessage;
  return Object.defineProperty(copy, "toJSON", { value: () => stringifyJson(message) });
}
