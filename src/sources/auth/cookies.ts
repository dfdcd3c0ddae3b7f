import { getSetCookies, Headers as UndiciHeaders } from "undici";
import { proxiedFetch } from "../../platform/fetch.ts";

const MAX_COOKIES = 50;

/** `fetch` with one server's cookies, with which a load balancer keeps its session on one machine. */
export function cookieFetch(): (url: string | URL, init: RequestInit, headers: Headers) => Promise<Response> {
  const jar = new Map<string, { origin: string; pair: string; expiresAt: number }>();
  return async (url, init, headers) => {
    const { origin } = new URL(url);
    // A cookie goes only where it came from.
    const live = [...jar.values()].filter((each) => each.origin === origin && each.expiresAt > Date.now());
    const pairs = [headers.get("cookie") ?? [], live.map(({ pair }) => pair)].flat();
    if (live.length > 0) headers.set("cookie", pairs.join("; "));

    const response = await proxiedFetch(url, { ...init, headers });
    if (!response.headers.has("set-cookie")) return response;
    const cookies = getSetCookies(new UndiciHeaders([...response.headers]));
    for (const { name, value, maxAge, expires = Infinity } of cookies) {
      const expiresAt = maxAge === undefined ? Number(expires) : Date.now() + maxAge * 1000;
      const key = `${origin} ${name}`;
      jar.delete(key);
      if (jar.size < MAX_COOKIES) jar.set(key, { origin, pair: `${name}=${value}`, expiresAt });
    }
    return response;
  };
}
