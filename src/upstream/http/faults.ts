import { SdkHttpError, SseError } from "@modelcontextprotocol/client";
import { messageOf } from "../../core/errors.ts";
import { isObject, type Json, parseJson } from "../../core/json.ts";
import { clip } from "../../core/text.ts";
import { ChannelError, OversizedReply, RPC_CODES, RpcError } from "../channel.ts";

const BODY_CHARS = 300;

/** Failures that come before a byte of the request is sent. */
const UNREACHED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT_ALTNAME_INVALID)$/;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

/** Why a `fetch` failed. Only the host is named, since some URLs hold a key. */
export function networkFault(error: unknown, url: URL): Error {
  if (isOurs(error)) return error;
  const cause = rootCause(error);
  const code = cause instanceof Error && "code" in cause ? String(cause.code) : "";
  const isConnecting = cause instanceof Error && "syscall" in cause && cause.syscall === "connect";
  const reason = messageOf(cause);
  if (isConnecting || UNREACHED.test(code) || /^(Proxy response|bad port)/.test(reason)) {
    const advice = 'Check its "url", and that it is running';
    return new ChannelError(`could not be reached at ${url.host} (${reason}). ${advice}`, {
      mayHaveRun: false,
    });
  }
  if (UNTRUSTED.test(code)) {
    const advice = "Name the authority's file in NODE_EXTRA_CA_CERTS";
    return new ChannelError(`has a certificate that is not trusted (${reason}). ${advice}`, {
      mayHaveRun: false,
    });
  }
  return new ChannelError(`broke off the connection (${reason})`, { mayHaveRun: true });
}

/** What an HTTP error status means for the request that got it. */
export function statusFault(status: number, body: string, hasSession: boolean): Error {
  const isForgotten = hasSession && (status === 404 || (status === 400 && /session|initializ/i.test(body)));
  const reply = jsonIn(body);
  if (!isForgotten && status < 500 && isObject(reply) && isObject(reply.error)) {
    const isAnswer = typeof reply.id === "number" || reply.error.code === RPC_CODES.unsupportedVersion;
    if (isAnswer) return RpcError.from(reply.error);
  }
  const isPage = body.trimStart().startsWith("<");
  const said = isPage || body.trim() === "" ? "" : `: ${clip(body.trim(), BODY_CHARS)}`;
  const advice = !hasSession && (status === 404 || status === 405) ? '. Check its "url" and "type"' : "";
  return new ChannelError(`answered with HTTP ${status}${said}${advice}`, {
    status,
    // A gateway in between may have passed the request on before it failed.
    mayHaveRun: status >= 500 || status === 408,
    isLost: isForgotten,
  });
}

/** One of the SDK's transports has refused a request or its reply. */
export function transportFault(error: unknown): Error {
  if (isOurs(error)) return error;
  // Error statuses never reach a transport, so this is a redirect to another origin.
  const isUnsent = error instanceof SdkHttpError || error instanceof SseError;
  const reason = clip(messageOf(error).replaceAll(/\s+/g, " "), BODY_CHARS);
  return new ChannelError(`did not answer as an MCP server does (${reason})`, { mayHaveRun: !isUnsent });
}

function isOurs(error: unknown): error is Error {
  return error instanceof ChannelError || error instanceof RpcError || error instanceof OversizedReply;
}

function rootCause(error: unknown): unknown {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error;
}

function jsonIn(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
