// One HTTP request and its whole answer. It uses undici's dispatcher, which takes a third of the time of `fetch`.
import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { CodemodeError, limitError } from "../../core/errors.ts";
import { withDispatcher } from "../../platform/fetch.ts";
import { readAll } from "../../platform/buffers.ts";
import { MB } from "../../core/limits.ts";
import { DeliveryError } from "../delivery-error.ts";
import { networkFault } from "../network-fault.ts";
import type { Connections } from "./connections.ts";

const UNPACKERS = new Map([
  ["gzip", promisify(unzip)],
  ["deflate", promisify(unzip)],
  ["br", promisify(brotliDecompress)],
]);

/** A credential of one of the description's security schemes. */
export interface Key {
  in: "header" | "query" | "cookie";
  name: string;
  value: string;
}

export interface ApiRequest {
  method: string;
  url: URL;
  /** The entry's own headers win over these, except for the content type. */
  headers: Record<string, string>;
  /** The media type that the script asked for. It wins over the entry's own Accept header. */
  accept?: string;
  body?: string | Uint8Array;
  keys?: Key[];
  isRead: boolean;
  /** Sends no credential, even to the entry's own origin. */
  isAnonymous?: boolean;
  /** Gives a redirect as the answer, and does not follow it. */
  staysPut?: boolean;
  /** The server that gave this address, which may be no closer to this machine than that server is. */
  namedBy?: URL;
  /** In place of the "maxResultSize" setting. */
  maxBytes?: number;
}

export interface HttpAnswer {
  status: number;
  headers: Headers;
  body: Buffer;
}

export interface ApiAnswer extends HttpAnswer {
  url: URL;
  /** What the user can do about a refusal. */
  advice?: string;
  /** Set where a write was accepted, and this is the answer of the page that it pointed to. */
  isAfterWrite?: boolean;
}

export type Outgoing = Omit<ApiRequest, "headers"> & {
  headers: Headers;
  signal: AbortSignal;
  maxResultSize: number;
  connections: Connections;
};

export async function exchange(outgoing: Outgoing, isRepeat = false): Promise<HttpAnswer> {
  const { signal, url, isRead } = outgoing;
  try {
    return await attempt(outgoing);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof CodemodeError || error instanceof DeliveryError) throw error;
    if (Object(error).code === "ERR_BUFFER_TOO_LARGE") throw tooLarge(outgoing);
    const fault = networkFault(error, url, "baseUrl");
    // A server may close an idle connection just as it is used again.
    if (isRead && !isRepeat && fault.fault.mayHaveRun) return exchange(outgoing, true);
    throw fault;
  }
}

async function attempt(outgoing: Outgoing): Promise<HttpAnswer> {
  const { method, url, body, signal, maxBytes = outgoing.maxResultSize * MB } = outgoing;
  const send = (dispatcher: Dispatcher): Promise<Dispatcher.ResponseData> =>
    dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: method as "GET",
      headers: { "accept-encoding": "gzip, br", ...Object.fromEntries(outgoing.headers) },
      body,
      signal,
      idempotent: false,
    });
  const response = await withDispatcher(
    url,
    send,
    await outgoing.connections.dispatcherFor(outgoing.namedBy),
  );
  const headers = new Headers();
  for (const [name, value = []] of Object.entries(response.headers)) {
    for (const each of [value].flat())
      headers.append(name, each.replaceAll(/[^\t -\xff]/gu, encodeURIComponent));
  }
  const packed = await readAll(response.body, (bytes) => {
    if (bytes > maxBytes) throw tooLarge(outgoing);
  });
  const unpack = packed.length > 0 && UNPACKERS.get(headers.get("content-encoding")?.toLowerCase() ?? "");
  const plain = unpack ? await unpack(packed, { maxOutputLength: Math.ceil(maxBytes) }) : packed;
  return { status: response.statusCode, headers, body: plain };
}

function tooLarge({ url, maxResultSize, maxBytes }: Outgoing): CodemodeError {
  if (maxBytes) return new CodemodeError("limit", `it is larger than ${maxBytes / MB} MB`);
  const what = `${url.host} answered with more than ${maxResultSize} MB. Ask for less at a time`;
  return limitError("maxResultSize", what);
}
