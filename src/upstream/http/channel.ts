import { setTimeout as sleep } from "node:timers/promises";
import {
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import type { JsonObject } from "../../core/json.ts";
import type { Channel, ChannelEvents, OpenChannel, SendOptions } from "../channel.ts";
import { guardBody } from "./bodies.ts";
import { Credentials } from "./credentials.ts";
import { networkFault, statusFault, transportFault } from "./faults.ts";
import { IntegerShield } from "./integers.ts";
import { endpointOf, type Remote } from "./remote.ts";

/** How long a close waits for the server to end the session. */
const FAREWELL_MS = 1000;

/** The ways to reach a server by URL, in the order to try them. */
export function httpRoutes(remote: Remote, maxBytes: number): OpenChannel[] {
  const { type } = remote.transport;
  const types = type === "auto" ? (["http", "sse"] as const) : [type];
  return types.map((each) => (events) => {
    const settled = { ...remote, transport: { ...remote.transport, type: each } };
    return new HttpChannel(settled, maxBytes, events);
  });
}

/** The SDK's Streamable HTTP or SSE transport, over a `fetch` that adds credentials, limits and exact integers. */
class HttpChannel implements Channel {
  readonly isStreamableHttp: boolean;
  readonly #url: URL;
  readonly #maxBytes: number;
  readonly #events: ChannelEvents;
  readonly #credentials: Credentials;
  readonly #integers = new IntegerShield();
  readonly #transport: StreamableHTTPClientTransport | SSEClientTransport;
  #started: Promise<void> | undefined;
  #closed: Promise<void> | undefined;
  /** The SSE transport reports a failed `fetch` as bare text. */
  #lastFault: Error | undefined;

  constructor(remote: Remote, maxBytes: number, events: ChannelEvents) {
    this.isStreamableHttp = remote.transport.type === "http";
    this.#url = endpointOf(remote);
    this.#maxBytes = maxBytes;
    this.#events = events;
    this.#credentials = new Credentials(remote);
    const Kind = this.isStreamableHttp ? StreamableHTTPClientTransport : SSEClientTransport;
    this.#transport = new Kind(this.#url, {
      fetch: (url, init = {}) =>
        this.#fetch(url, init).catch((error: unknown) =>
          Promise.reject((this.#lastFault = networkFault(error, this.#url))),
        ),
    });
    this.#transport.onmessage = (message) => events.onMessage(this.#integers.unmarkMessage(message));
  }

  async send(message: JsonObject, options?: SendOptions): Promise<void> {
    try {
      await (this.#started ??= this.#start());
      const transport: Transport = this.#transport;
      await transport.send(JSON.parse(this.#integers.markMessage(message)), options);
    } catch (error) {
      throw transportFault(error);
    }
  }

  setProtocolVersion(version: string): void {
    this.#transport.setProtocolVersion(version);
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #start(): Promise<void> {
    await this.#transport.start().catch((error: unknown) => Promise.reject(this.#lastFault ?? error));
    // An SSE session ends with its stream. The transport would open another, and never initialize it.
    this.#transport.onerror = (error) => {
      if (error instanceof SseError) this.#events.onEnd("has closed its event stream");
    };
  }

  async #fetch(url: string | URL, init: RequestInit): Promise<Response> {
    const body = typeof init.body === "string" ? this.#integers.unmarkText(init.body) : undefined;
    const response = await guardBody(await this.#credentials.fetch(url, { ...init, body }), {
      maxBytes: this.#maxBytes,
      rewrite: (json) => this.#integers.markText(json),
      onOversized: (id) => this.#events.onOversized(id),
    });
    // The transport knows what to make of a refused GET or DELETE: both are optional.
    if (response.status < 400 || (this.isStreamableHttp && init.method !== "POST")) return response;
    const hasSession = this.isStreamableHttp
      ? new Headers(init.headers).has("mcp-session-id")
      : body !== undefined;
    const text = this.#credentials.mask(this.#integers.unmarkText(await response.text()));
    throw statusFault(response.status, text, hasSession);
  }

  async #close(): Promise<void> {
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      const farewell = this.#transport.terminateSession().catch(() => {});
      await Promise.race([farewell, sleep(FAREWELL_MS, undefined, { ref: false })]);
    }
    await this.#transport.close();
  }
}
