// A script's HTTP request as a call of `net.request`, and that call's result as the script's response.
import { isUtf8 } from "node:buffer";
import { CodemodeError } from "./errors.ts";
import { sha256 } from "../platform/digest.ts";
import { isObject, type JsonObject } from "../platform/json.ts";
import type { GuestReply, GuestRequest } from "./sandbox.ts";
import type { ToolResult } from "./source.ts";

/** A longer body stands in the arguments as its size and hash. */
const SHOWN_BODY_BYTES = 65_536;
/** What HTTP clients add by themselves. */
const CLIENTS_HEADER =
  /^(accept(-encoding)?|connection|content-(length|type)|host|transfer-encoding|user-agent)$/i;

export interface HttpRequest {
  method: string;
  url: string;
  headers: [name: string, value: string][];
  /** How long the server may stay silent. */
  timeoutMs?: number;
  /** As in a tool call. */
  via?: number;
}

/** Headers often hold a script's credentials, and a read's response may be large, so neither is recorded. */
export interface Exchange {
  request: GuestRequest<HttpRequest>;
  response?: GuestReply;
}

export async function exchange(
  request: GuestRequest<HttpRequest>,
  call: (args: JsonObject, attachment: Exchange) => Promise<ToolResult>,
): Promise<GuestReply> {
  const { body } = request;
  const { method, url, headers } = request.params;
  const target = URL.canParse(url) ? new URL(url) : undefined;
  const host = target?.hostname.replace(/\.$/, "") ?? "";
  const args: JsonObject = { method, url: target?.href ?? url, host };
  if (body.length > 0) {
    args.body =
      body.length <= SHOWN_BODY_BYTES && isUtf8(body)
        ? Buffer.from(body).toString()
        : { bytes: body.length, sha256: sha256(body) };
  }
  // Two requests that differ only in a header, such as one that names a customer, are two writes.
  const own = headers
    .filter(([name]) => !CLIENTS_HEADER.test(name))
    .map(([name, value]) => `${name.toLowerCase()}: ${value}`);
  if (own.length > 0) args.headers = sha256(own.toSorted().join("\n")).slice(0, 12);
  const attachment: Exchange = { request };
  const { structuredContent: recorded } = await call(args, attachment);
  if (attachment.response) return attachment.response;
  if (isObject(recorded) && typeof recorded.base64 === "string")
    return { result: recorded.head, body: Buffer.from(recorded.base64, "base64") };
  throw new CodemodeError("os", "An earlier try sent this request, and its response was too large to keep.");
}
