import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { CodemodeError, limitError } from "../../core/errors.ts";
import { errnoOf, rootCause } from "../../platform/errors.ts";
import type { HttpRequest } from "../../core/exchange.ts";
import { MB } from "../../core/limits.ts";
import type { GuestReply, GuestRequest } from "../../core/sandbox.ts";
import type { Settings } from "../../core/settings.ts";
import { readAll } from "../../platform/buffers.ts";
import { grouped } from "../../platform/maps.ts";
import { clip } from "../../platform/text.ts";
import { addressRefusal, hostRefusal, parseRules, type RuleSource, targetOf } from "./access.ts";
import { checkedLookup } from "./lookup.ts";

/** Responses that are arriving at one time may hold this many times `maxResultSize`. */
const FULL_RESPONSES_AT_ONCE = 4;

/** For each host. An idle connection is dropped before servers usually drop it, which would fail a request. */
const CONNECTIONS = { keepAlive: true, maxSockets: 32, timeout: 4000 };

/** Headers that describe one connection. They cross the gateway in neither direction. */
const HOP_BY_HOP = /^(connection|keep-alive|proxy-connection|te|trailer|transfer-encoding|upgrade)$/i;

/** With a `Host` of its own choice, a script would reach other sites at an allowed address. */
const SET_BY_GATEWAY = /^(host|content-length|expect)$/i;

type Header = [name: string, value: string];
export type Send = (request: GuestRequest<HttpRequest>) => Promise<GuestReply>;

/**
 * Sends scripts' requests. It follows no redirect and unpacks no body: the script's own client does,
 * so each hop comes back here to be checked, and a compression bomb fills only the sandbox's memory.
 */
export function httpClient(
  { allowNet, maxResultSize }: Pick<Settings, "allowNet" | "maxResultSize">,
  source?: RuleSource,
): Send {
  const access = parseRules(allowNet, source);
  // Agents of our own: a connection that other code opened has not had its address checked.
  const agents = { http: new http.Agent(CONNECTIONS), https: new https.Agent(CONNECTIONS) };
  let heldBytes = 0;

  return async (request) => {
    const url = httpUrl(request.params.url);
    const refusal = hostRefusal(access, targetOf(url));
    if (refusal) throw refusal;
    try {
      const response = await open(url, request);
      const { statusCode: status, statusMessage: reason } = response;
      const result = { status, reason, headers: responseHeaders(response.rawHeaders) };
      return { result, body: await read(response, request.params.method !== "HEAD") };
    } catch (error) {
      if (error instanceof CodemodeError) throw error;
      if (request.signal.aborted)
        throw new CodemodeError("cancelled", `The request to ${url.host} was cancelled.`);
      const cause = rootCause(error);
      const message = `The request to ${url.host} failed: ${cause.message.trim()}`;
      throw new CodemodeError("os", message, { errno: errnoOf(cause) ?? "EIO" }, { cause });
    }
  };

  function open(url: URL, { params, body, signal }: GuestRequest<HttpRequest>): Promise<IncomingMessage> {
    const isSecure = url.protocol === "https:";
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const outgoing = (isSecure ? https : http).request(url, {
        method: params.method,
        headers: requestHeaders(params.headers, body.length),
        agent: isSecure ? agents.https : agents.http,
        lookup: checkedLookup((address) => addressRefusal(access, targetOf(url), address)),
        timeout: params.timeoutMs ?? 0,
        signal,
      });
      outgoing
        .on("response", (incoming) => resolve((response = incoming)))
        .on("timeout", () => {
          const message = `${url.host} sent nothing for ${params.timeoutMs} ms.`;
          (response ?? outgoing).destroy(new CodemodeError("os", message, { errno: "ETIMEDOUT" }));
        })
        .on("error", reject)
        // A switch of protocols ends with neither a response nor an error.
        .on("close", () => reject(new Error("the server closed the connection")))
        .end(body);
    });
  }

  function read(response: IncomingMessage, hasBody: boolean): Promise<Buffer> {
    const announcedBytes = hasBody ? Number(response.headers["content-length"] ?? 0) : 0;
    const totalMb = maxResultSize * FULL_RESPONSES_AT_ONCE;
    let ownBytes = 0;
    return readAll(response, (bytes) => {
      heldBytes += bytes - ownBytes;
      ownBytes = bytes;
      if (Math.max(bytes, announcedBytes) > maxResultSize * MB)
        throw limitError("maxResultSize", `The response is larger than ${maxResultSize} MB`);
      if (heldBytes > totalMb * MB)
        throw limitError(
          "maxResultSize",
          `More than ${totalMb} MB are arriving at once; fetch fewer at a time`,
        );
    }).finally(() => (heldBytes -= ownBytes));
  }
}

function httpUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  const message = `${JSON.stringify(clip(text, 200))} is not an http or https URL.`;
  throw new CodemodeError("os", message, { errno: "EINVAL" });
}

/** Node refuses a name or value that holds a line break, so none can start another header. */
function requestHeaders(headers: Header[], bodyBytes: number): Record<string, string[]> {
  const passed = headers.filter(([name]) => !HOP_BY_HOP.test(name) && !SET_BY_GATEWAY.test(name));
  const values = grouped(passed.map(([name, value]) => [name.toLowerCase(), value]));
  // Node would send a GET's body unframed, and the server would read it as a second request.
  if (bodyBytes > 0) values.set("content-length", [String(bodyBytes)]);
  return Object.fromEntries(values);
}

/** `raw` holds names and values in turn. */
function responseHeaders(raw: string[]): Header[] {
  return raw.flatMap((name, index): Header[] =>
    index % 2 === 0 && !HOP_BY_HOP.test(name) ? [[name, raw[index + 1] ?? ""]] : [],
  );
}
