// Every request of an API leaves through here. Credentials are added one hop at a time, and only where that hop's
// origin is the entry's own, so no redirect, link or description can lead them elsewhere. A write is sent once.
import { unescape } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import type { ApiConfig, OAuthSettings } from "../../core/config.ts";
import { version } from "../../platform/paths.ts";
import type { CallContext } from "../../core/source.ts";
import { masker } from "../../platform/mask.ts";
import { Credentials } from "../auth/credentials.ts";
import { DeliveryError } from "../delivery-error.ts";
import { inheritedEnvironment } from "../environment.ts";
import type { UpstreamContext } from "../kind.ts";
import { requireNoCloser } from "./distance.ts";
import { requireNoMark, restoreQuery, withMaskedKeys } from "./echoes.ts";
import type { ApiAnswer, ApiRequest, HttpAnswer, Key, Outgoing } from "./exchange.ts";
import { keysIn, keysInEntry, MIN_KEY_CHARS } from "./keys.ts";

const MAX_REDIRECTS = 5;
const MAX_WAITS = 5;
/** An answer may quote a token that has been renewed since, so some earlier ones are masked too. */
const KEPT_TOKENS = 32;
/** A wait must leave the run this long to use its answer. */
const RESERVE_MS = 1000;

export type Deadline = Pick<CallContext, "signal" | "endsInMs" | "trace"> & {
  /** Is given each answer, also one after which the request is sent again. */
  onAnswer?(answer: ApiAnswer): void;
};

type Exchange = (outgoing: Omit<Outgoing, "connections">) => Promise<HttpAnswer>;

export class ApiClient {
  /** The entry, with the login pages that its description names. */
  readonly api: ApiConfig;
  readonly context: UpstreamContext;
  /** The only origin that gets credentials. A file has none. */
  readonly #home: string | undefined;
  readonly #credentials: Credentials;
  /** The entry's keys, and the tokens that a login or a helper gave it lately. */
  readonly #keys: string[];
  #tokens: string[] = [];
  #exchange: Promise<Exchange> | undefined;

  constructor(api: ApiConfig, context: UpstreamContext) {
    const url = new URL(api.transport.url);
    this.api = { ...api, transport: { ...api.transport } };
    this.#home = url.protocol === "file:" ? undefined : url.origin;
    this.#credentials = new Credentials(this.api, inheritedEnvironment(context.config().settings));
    this.#keys = keysInEntry(api);
    this.context = context;
  }

  /** Takes the description's login pages where the entry names none, and only if they are on its own origin. */
  adoptLoginPages(pages: Pick<OAuthSettings, "authorizationUrl" | "tokenUrl">): void {
    const { oauth } = this.api.transport;
    if (oauth?.issuer ?? oauth?.tokenUrl ?? oauth?.authorizationUrl) return;
    if (Object.values(pages).every((page) => !page || new URL(page).origin === this.#home))
      this.api.transport.oauth = { ...oauth, ...pages };
  }

  /** What to do when the API refuses its credentials, as a sentence without its full stop. */
  get keyAdvice(): string {
    return this.api.account?.advice ?? 'Check the "headers", "security" or "oauth" of its entry';
  }

  /** Hides tokens, and the request's keys in each form that they travel in. */
  mask(text: string, keys: Key[] = []): string {
    const values = keys.flatMap(({ value }) => [value, value.split(" ").at(-1)!]);
    return masker(values)(this.#credentials.mask(text));
  }

  /** A read is made again when the server says how long to wait, if the run has that long. */
  async send(request: ApiRequest, deadline: Deadline): Promise<ApiAnswer> {
    if (deadline.trace) request = { ...request, headers: { ...deadline.trace, ...request.headers } };
    for (let waits = 0; ; waits++) {
      const last = await this.#follow(request, deadline.signal);
      const answer = withMaskedKeys(last, [...this.#keys, ...this.#tokens], request.keys);
      deadline.onAnswer?.(answer);
      const waitMs = retryAfterMs(answer);
      if (waitMs === undefined) return answer;
      if (!request.isRead || waits === MAX_WAITS || waitMs + RESERVE_MS > deadline.endsInMs())
        return { ...answer, advice: `asks for a wait of ${Math.ceil(waitMs / 1000)} s before the next try` };
      await sleep(waitMs, undefined, { signal: deadline.signal }).catch(() =>
        deadline.signal.throwIfAborted(),
      );
    }
  }

  async #follow(first: ApiRequest, signal: AbortSignal): Promise<ApiAnswer> {
    let request: ApiRequest = { ...first, namedBy: this.#namerOf(first.url) };
    let hops = 0;
    try {
      for (;;) {
        const answer = await this.#hop(request, signal);
        const next = hops < MAX_REDIRECTS && !request.staysPut && redirectOf(request, answer);
        if (!next) return { ...answer, isAfterWrite: hops > 0 && !first.isRead };
        const isSameHost = next.url.hostname === answer.url.hostname;
        request = { ...next, namedBy: isSameHost ? request.namedBy : answer.url };
        hops++;
        await requireNoCloser(answer.url, request.url);
      }
    } catch (error) {
      if (error instanceof DeliveryError && hops > 0) error.fault.mayHaveRun = true;
      throw error;
    }
  }

  /** A host that the entry does not name comes from its description. One in a file is the user's own word. */
  #namerOf({ hostname }: URL): URL | undefined {
    const { description, transport } = this.api;
    const source = new URL(description ?? transport.url);
    const isOwn = hostname === source.hostname || hostname === new URL(transport.url).hostname;
    return isOwn || source.protocol === "file:" ? undefined : source;
  }

  async #hop(request: ApiRequest, signal: AbortSignal): Promise<ApiAnswer> {
    const exchange = await (this.#exchange ??= openExchange());
    const { maxResultSize } = this.context.config().settings;
    const send = (credentials?: Headers): Promise<HttpAnswer> => {
      const url = new URL(request.url);
      const headers = new Headers({ "user-agent": `codemode/${version}` });
      for (const [name, value] of Object.entries(request.headers)) headers.set(name, value);
      if (credentials) {
        this.#noteTokens(credentials);
        restoreQuery(url, new URL(this.api.transport.url));
        addCredentials(url, headers, credentials, request.keys ?? []);
      }
      if (request.accept) headers.set("accept", request.accept);
      requireNoMark(url, headers, request.body);
      return exchange({ ...request, url, headers, signal, maxResultSize });
    };
    const { url } = request;
    if (request.isAnonymous || url.origin !== this.#home) return { ...(await send()), url };
    const { answer, refusal } = await this.#credentials.authorize(send);
    const hasKey = (request.keys ?? []).length > 0 || Object.keys(this.api.transport.headers).length > 0;
    const isForLogin = refusal?.challenge !== undefined;
    if (!isForLogin || (!hasKey && this.api.transport.oauth))
      return { ...answer, url, advice: refusal?.advice };
    return { ...answer, url, advice: `wants credentials. ${this.keyAdvice}` };
  }

  #noteTokens(credentials: Headers): void {
    const sent = [...credentials].flatMap(([name, value]) => keysIn(name, value));
    this.#tokens = [...new Set([...sent, ...this.#tokens])].slice(0, KEPT_TOKENS);
  }
}

/** undici is loaded only once a request is made. */
async function openExchange(): Promise<Exchange> {
  const [{ exchange }, { Connections }] = await Promise.all([
    import("./exchange.ts"),
    import("./connections.ts"),
  ]);
  const connections = new Connections();
  return (outgoing) => exchange({ ...outgoing, connections });
}

function addCredentials(url: URL, headers: Headers, credentials: Headers, keys: Key[]): void {
  const addCookie = (pair: string): void =>
    headers.set("cookie", [pair, headers.get("cookie") ?? []].flat().join("; "));
  for (const [name, value] of credentials) {
    if (name === "cookie") addCookie(value);
    else if (name !== "content-type" || !headers.has(name)) headers.set(name, value);
  }
  for (const key of keys) {
    const { in: place, name, value } = key;
    if (place === "header") headers.set(name, value);
    else if (place === "cookie") addCookie(`${name}=${value}`);
    else
      url.search = [
        ...pairsWithout(url, [key]),
        `${encodeURIComponent(name)}=${encodeURIComponent(value)}`,
      ].join("&");
  }
}

/** The pairs of a query but those that `keys` fill. They stay as they are written, and so keep their encoding. */
export function pairsWithout({ search }: URL, keys: Key[]): string[] {
  const names = keys.flatMap((key) => (key.in === "query" ? key.name : []));
  const pairs = search.slice(1).split("&");
  return pairs.filter((pair) => pair && !names.some((name) => new URLSearchParams(pair).has(name)));
}

/** Browsers turn a redirected POST into a GET. Here that would report a write as done that never was. */
function redirectOf(request: ApiRequest, { status, headers }: HttpAnswer): ApiRequest | undefined {
  const location = headers.get("location");
  if (![301, 302, 303, 307, 308].includes(status) || !location || !URL.canParse(location, request.url.href))
    return undefined;
  const url = new URL(location, request.url);
  if (!/^https?:$/.test(url.protocol)) return undefined;
  const { method, keys = [], isRead, maxBytes } = request;
  const isSameOrigin = url.origin === request.url.origin;
  url.search = pairsWithout(url, keys)
    .filter((pair) => isSameOrigin || !quotesKey(pair, keys))
    .join("&");
  const isFetch = method === "GET" || method === "HEAD";
  if (isSameOrigin && isRead && (isFetch || status >= 307)) return { ...request, url };
  if (!isFetch && status !== 303) return undefined;
  // Another origin must not be able to send the request back and have it carry credentials.
  const isAnonymous = request.isAnonymous || !isSameOrigin;
  const fetching = { method: isFetch ? method : "GET", headers: { accept: request.headers.accept ?? "*/*" } };
  return { ...fetching, url, keys, isRead: true, isAnonymous, maxBytes };
}

/** A redirect to a sign-in page quotes the address that was asked for, which encodes its key a second time. */
function quotesKey(pair: string, keys: Key[]): boolean {
  const forms = [pair, unescape(pair), unescape(unescape(pair))];
  return keys.some(
    ({ value }) => value.length >= MIN_KEY_CHARS && forms.some((form) => form.includes(value)),
  );
}

function retryAfterMs({ status, headers }: HttpAnswer): number | undefined {
  const text = status >= 400 && headers.get("retry-after");
  if (!text) return undefined;
  const waitMs = /^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(waitMs, 0);
}
