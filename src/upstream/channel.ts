import type { Json, JsonObject } from "../core/json.ts";

/** Carries JSON-RPC messages to one upstream and back. */
export interface Channel {
  /** Whether each request has a stream of its own, and headers. */
  readonly isStreamableHttp: boolean;
  /** Rejects with a `ChannelError`. */
  send(message: JsonObject, options?: SendOptions): Promise<void>;
  setProtocolVersion?(version: string): void;
  /** What the server has said on the side, to end an error's message with. */
  lastWords?(): string;
  close(): Promise<void>;
}

export interface SendOptions {
  headers?: Record<string, string>;
  /** Closes the request's stream. */
  requestSignal?: AbortSignal;
  onRequestStreamEnd?(): void;
}

export interface ChannelEvents {
  onMessage(message: Json): void;
  /** The reply to request `id` was past `maxResultSize`, and was dropped. */
  onOversized(id: number): void;
  /** The server has gone. `reason` continues a sentence that starts with its name. */
  onEnd(reason: string): void;
}

export type OpenChannel = (events: ChannelEvents) => Channel;

export interface ChannelFault {
  /** False only where the server cannot have acted on the request. */
  mayHaveRun: boolean;
  /** The connection is of no more use, and a new one may work. */
  isLost?: boolean;
  /** The HTTP status. */
  status?: number;
}

/** A request got no answer. The message continues a sentence that starts with the server's name. */
export class ChannelError extends Error {
  readonly fault: ChannelFault;

  constructor(message: string, fault: ChannelFault) {
    super(message);
    this.fault = fault;
  }
}

export class OversizedReply extends Error {}

export const RPC_CODES = {
  methodNotFound: -32601,
  internalError: -32603,
  headerMismatch: -32020,
  unsupportedVersion: -32022,
} as const;

/** A JSON-RPC error: the other side understood, and said no. */
export class RpcError extends Error {
  readonly code: number;
  readonly data: Json | undefined;

  constructor(code: number, message: string, data?: Json) {
    super(message);
    this.code = code;
    this.data = data;
  }

  static from({ code, message, data }: JsonObject): RpcError {
    return new RpcError(Number(code), typeof message === "string" ? message : "unknown error", data);
  }
}
