import { getSetCookies, Headers as UndiciHeaders } from "undici";

const MAX_COOKIES = 50;

/** One server's cookies, with which a load balancer keeps its session on one machine. They go only where they came from. */
export class CookieJar {
  readonly #cookies = new Map<string, { origin: string; pair: string; expiresAt: number }>();

  keep(headers: Headers, url: string | URL): void {
    if (!headers.has("set-cookie")) return;
    const { origin } = new URL(url);
    for (const { name, value, maxAge, expires = Infinity } of getSetCookies(
      new UndiciHeaders([...headers]),
    )) {
      const expiresAt = maxAge === undefined ? Number(expires) : Date.now() + maxAge * 1000;
      const key = `${origin} ${name}`;
      this.#cookies.delete(key);
      if (this.#cookies.size < MAX_COOKIES)
        this.#cookies.set(key, { origin, pair: `${name}=${value}`, expiresAt });
    }
  }

  addTo(headers: Headers, url: string | URL): void {
    if (this.#cookies.size === 0) return;
    const { origin } = new URL(url);
    const live = [...this.#cookies.values()].filter(
      (each) => each.origin === origin && each.expiresAt > Date.now(),
    );
    const pairs = [headers.get("cookie") ?? [], live.map(({ pair }) => pair)].flat();
    if (pairs.length > 0) headers.set("cookie", pairs.join("; "));
  }
}
