import { getProxyForUrl } from "proxy-from-env";
import { Agent, type Dispatcher, errors, fetch, ProxyAgent } from "undici";
import { entryOf } from "./maps.ts";

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** A call may be silent for as long as its run allows. */
export const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Keyed by the proxy's URL. The key "" is for requests that use no proxy. */
const dispatchers = new Map<string, Dispatcher>();
/** For the proxies that have refused a tunnel for plain HTTP. */
const forwarders = new Map<string, Dispatcher>();

/** The URL of the proxy that the environment names for `target`, or "". */
export function proxyFor(target: URL): string {
  return LOOPBACK.test(target.hostname) ? "" : getProxyForUrl(target.href);
}

/** Has `send` use the proxy for `target`, with no time limit of its own. `direct` serves where there is no proxy. */
export function withDispatcher<Answer>(
  target: URL,
  send: (dispatcher: Dispatcher) => Promise<Answer>,
  direct?: Dispatcher,
): Promise<Answer> {
  const proxy = proxyFor(target);
  if (!proxy && direct) return send(direct);
  const isPlain = target.protocol === "http:";
  return send((isPlain && forwarders.get(proxy)) || entryOf(dispatchers, proxy, dispatcherFor)).catch(
    (error: Error) => {
      // Many proxies tunnel only to port 443. The request has not left then, and is handed to the proxy as it is.
      if (!proxy || !isPlain || !isRefusedTunnel(error)) throw error;
      return send(
        entryOf(forwarders, proxy, (uri) => new ProxyAgent({ uri, proxyTunnel: false, ...NO_TIMEOUTS })),
      );
    },
  );
}

/** Node's own `fetch` ignores `HTTPS_PROXY`, and gives up after five silent minutes. This one does neither. A body is text or bytes. */
export const proxiedFetch: Fetch = async (url, { method, headers, body, signal, redirect } = {}) => {
  const payload = body instanceof URLSearchParams ? String(body) : (body as string | Uint8Array | undefined);
  const response = await withDispatcher(new URL(url), (dispatcher) =>
    fetch(url, { method, headers: [...new Headers(headers)], body: payload, signal, redirect, dispatcher }),
  );
  // The SDK tests for the global class.
  const { status, statusText } = response;
  const copy = new Response(response.body, { status, statusText, headers: [...response.headers] });
  return Object.defineProperty(copy, "url", { value: response.url });
};

function dispatcherFor(proxy: string): Dispatcher {
  return proxy === "" ? new Agent(NO_TIMEOUTS) : new ProxyAgent({ uri: proxy, ...NO_TIMEOUTS });
}

function isRefusedTunnel(error: unknown): boolean {
  return (
    error instanceof errors.RequestAbortedError || (error instanceof Error && isRefusedTunnel(error.cause))
  );
}
