import { getProxyForUrl } from "proxy-from-env";
import { Agent, type Dispatcher, fetch, ProxyAgent } from "undici";

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** A call may be silent for as long as its run allows. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** By the proxy's URL; "" is the direct way. */
const dispatchers = new Map<string, Dispatcher>();

/** Node's own `fetch` ignores `HTTPS_PROXY`, and gives up after five silent minutes. This one does neither. */
export const proxiedFetch: Fetch = async (url, { method, headers, body, signal, redirect } = {}) => {
  const response = await fetch(url, {
    method,
    headers: [...new Headers(headers)],
    body: typeof body === "string" || body instanceof URLSearchParams ? String(body) : undefined,
    signal,
    redirect,
    dispatcher: dispatcherFor(new URL(url)),
  });
  // The SDK tests for the global class.
  const { status, statusText } = response;
  return new Response(response.body, { status, statusText, headers: [...response.headers] });
};

function dispatcherFor(url: URL): Dispatcher {
  const proxy = LOOPBACK.test(url.hostname) ? "" : getProxyForUrl(url.href);
  let dispatcher = dispatchers.get(proxy);
  if (!dispatcher) {
    dispatcher = proxy === "" ? new Agent(NO_TIMEOUTS) : new ProxyAgent({ uri: proxy, ...NO_TIMEOUTS });
    dispatchers.set(proxy, dispatcher);
  }
  return dispatcher;
}
