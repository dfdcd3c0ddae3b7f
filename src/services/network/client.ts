import { lookup } from "node:dns";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import { CodemodeError, limitError } from "../../core/errors.ts";
import { errnoOf, rootCause } from "../../platform/errors.ts";
import type { HttpRequest } from "../../core/exchange.ts";
import { MB } from "../../core/limits.ts";
import type { GuestReply } from "../../core/sandbox.ts";
import type { Settings } from "../../core/settings.ts";
import { clip } from "../../platform/text.ts";
import {
  type Access,
  addressRefusal,
  hostRefusal,
  parseRules,
  type RuleSource,
  type Target,
  targetOf,
} from "./access.ts";
import { requestHeaders, responseHeaders } from "./headers.ts";

/** Responses that are arriving at one time may hold this many times `maxResultSize`. */
const FULL_RESPONSES_AT_ONCE = 4;

/** For each host. An idle connection is dropped before servers usually drop it, which would fail a request. */
const CONNECTIONS = { keepAlive: true, maxSockets: 32, timeout: 4000 };

/**
 * Sends scripts' requests. It follows no redirect and unpacks no body: the script's own client does,
 * so each hop comes back here to be checked, and a compression bomb fills only the sandbox's memory.
 */
export class HttpClient {
  readonly #access: Access;
  readonly #maxResultSize: number;
  // Agents of our own: a connection that other code opened has not had its address checked.
  readonly #httpAgent = new http.Agent(CONNECTIONS);
  readonly #httpsAgent = new https.Agent(CONNECTIONS);
  #heldBytes = 0;

  constructor(
    { allowNet, maxResultSize }: Pick<Settings, "allowNet" | "maxResultSize">,
    source?: RuleSource,
  ) {
    this.#access = parseRules(allowNet, source);
    this.#maxResultSize = maxResultSize;
  }

  async send(request: HttpRequest, body: Uint8Array, signal: AbortSignal): Promise<GuestReply> {
    const url = httpUrl(request.url);
    const refusal = hostRefusal(this.#access, targetOf(url));
    if (refusal) throw refusal;
    try {
      const response = await this.#open(url, request, body, signal);
      const { statusCode: status, statusMessage: reason } = response;
      const result = { status, reason, headers: responseHeaders(response.rawHeaders) };
      return { result, body: await this.#read(response, request.method !== "HEAD") };
    } catch (error) {
      if (error instanceof CodemodeError) throw error;
      if (signal.aborted) throw new CodemodeError("cancelled", `The request to ${url.host} was cancelled.`);
      const cause = rootCause(error);
      const message = `The request to ${url.host} failed: ${cause.message.trim()}`;
      throw new CodemodeError("os", message, { errno: errnoOf(cause) ?? "EIO" }, { cause });
    }
  }

  #open(url: URL, request: HttpRequest, body: Uint8Array, signal: AbortSignal): Promise<IncomingMessage> {
    const isSecure = url.protocol === "https:";
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const outgoing = (isSecure ? https : http).request(url, {
        method: request.method,
        headers: requestHeaders(request.headers, body.length),
        agent: isSecure ? this.#httpsAgent : this.#httpAgent,
        lookup: checkedLookup(this.#access, targetOf(url)),
        timeout: request.timeoutMs ?? 0,
        signal,
      });
      outgoing
        .on("response", (incoming) => resolve((response = incoming)))
        .on("timeout", () => {
          const message = `${url.host} sent nothing for ${request.timeoutMs} ms.`;
          (response ?? outgoing).destroy(new CodemodeError("os", message, { errno: "ETIMEDOUT" }));
        })
        .on("error", reject)
        // A switch of protocols ends with neither a response nor an error.
        .on("close", () => reject(new Error("the server closed the connection")))
        .end(body);
    });
  }

  async #read(response: IncomingMessage, hasBody: boolean): Promise<Buffer> {
    const maxBytes = this.#maxResultSize * MB;
    const announcedBytes = hasBody ? Number(response.headers["content-length"] ?? 0) : 0;
    const chunks: Buffer[] = [];
    let bytes = 0;
    try {
      for await (const chunk of response as AsyncIterable<Buffer>) {
        chunks.push(chunk);
        bytes += chunk.length;
        this.#heldBytes += chunk.length;
        if (Math.max(bytes, announcedBytes) > maxBytes) {
          throw limitError("maxResultSize", `The response is larger than ${this.#maxResultSize} MB`);
        }
        if (this.#heldBytes > maxBytes * FULL_RESPONSES_AT_ONCE) {
          const total = this.#maxResultSize * FULL_RESPONSES_AT_ONCE;
          throw limitError(
            "maxResultSize",
            `More than ${total} MB are arriving at once; fetch fewer at a time`,
          );
        }
      }
      return Buffer.concat(chunks);
    } finally {
      this.#heldBytes -= bytes;
    }
  }
}

function httpUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  const message = `${JSON.stringify(clip(text, 200))} is not an http or https URL.`;
  throw new CodemodeError("os", message, { errno: "EINVAL" });
}

/** The socket connects to the very addresses that were checked, so a second DNS answer changes nothing. */
function checkedLookup(access: Access, target: Target): LookupFunction {
  return (hostname, options, done) => {
    lookup(hostname, { ...options, all: true }, (error, found) => {
      if (error) return done(error, []);
      const refusals = found.map(({ address }) => addressRefusal(access, target, address));
      const allowed = found.filter((_, index) => !refusals[index]);
      const [first] = allowed;
      if (!first) return done(refusals[0] ?? new Error("the name has no address"), []);
      return options.all ? done(null, allowed) : done(null, first.address, first.family);
    });
  };
}
