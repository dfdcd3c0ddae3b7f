import { SdkHttpError, SseError } from "@modelcontextprotocol/client";
import { messageOf } from "../../../platform/errors.ts";
import { isObject, jsonIn } from "../../../platform/json.ts";
import { clip } from "../../../platform/text.ts";
import { DeliveryError } from "../../delivery-error.ts";
import { OversizedReply, RPC_CODES, RpcError, SESSION_WORDS } from "../wire.ts";

const BODY_CHARS = 300;

/** What an HTTP error status means for the request that got it. */
export function statusFault(status: number, body: string, hasSession: boolean): Error {
  // The protocol says 404 for a forgotten session. Many servers send 400, and only its text tells it from others.
  const isForgotten = hasSession && (status === 404 || (status === 400 && SESSION_WORDS.test(body)));
  const reply = jsonIn(body);
  if (status < 500 && isObject(reply) && isObject(reply.error)) {
    const error = Object.assign(new RpcError(reply.error), { status });
    const hasId = typeof reply.id === "number";
    // A tool that has run may speak of a session of its own. The connection tells the two apart with a ping.
    if (status === 400 && hasId && SESSION_WORDS.test(error.message)) return error;
    if (!isForgotten && (hasId || reply.error.code === RPC_CODES.unsupportedVersion)) return error;
  }
  const isPage = body.trimStart().startsWith("<");
  const said = isPage || body.trim() === "" ? "" : `: ${clip(body.trim(), BODY_CHARS)}`;
  const advice = !hasSession && (status === 404 || status === 405) ? '. Check its "url" and "type"' : "";
  return new DeliveryError(`answered with HTTP ${status}${said}${advice}`, {
    status,
    // A proxy in between may have passed the request on before it failed.
    mayHaveRun: status >= 500 || status === 408,
    isLost: isForgotten,
  });
}

/** Whether a message is an error about the session that answers no request, so that no tool can have sent it. */
export function isSessionRefusal(json: string): boolean {
  const reply = json.length < 1000 && /session/i.test(json) ? jsonIn(json) : undefined;
  return isObject(reply) && isObject(reply.error) && !Number.isInteger(Number(reply.id ?? undefined));
}

/** One of the SDK's transports has refused a request or its reply. */
export function transportFault(error: unknown): Error {
  if (isOurs(error)) return error;
  // Error statuses never reach a transport, so this is a redirect to another origin.
  const isUnsent = error instanceof SdkHttpError || error instanceof SseError;
  const reason = clip(messageOf(error).replaceAll(/\s+/g, " "), BODY_CHARS);
  const message = `did not answer as an MCP server does (${reason})`;
  return new DeliveryError(message, { mayHaveRun: !isUnsent }, { cause: error });
}

export function isOurs(error: unknown): error is Error {
  return error instanceof DeliveryError || error instanceof RpcError || error instanceof OversizedReply;
}
