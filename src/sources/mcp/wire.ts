import type { TransportSendOptions } from "@modelcontextprotocol/client";
import { type Json, type JsonObject, withRoundedDecimals } from "../../platform/json.ts";

/** Carries JSON-RPC messages to one upstream and back. */
export interface Wire {
  /** Whether each request has a stream of its own, and headers. */
  readonly isStreamableHttp: boolean;
  /** Rejects with a `DeliveryError`. */
  send(message: JsonObject, options?: SendOptions): Promise<void>;
  setProtocolVersion?(version: string): void;
  /** The end of the server's stderr and other stray output, not yet masked. */
  lastWords?(): string;
  /** Whether its process has ended without a crash. */
  hasEndedInOrder?(): boolean;
  close(): Promise<void>;
}

/** Those of the SDK's HTTP transport. `requestSignal` closes the request's stream. */
type SendOptions = Pick<TransportSendOptions, "headers" | "requestSignal" | "onRequestStreamEnd">;

export interface WireEvents {
  onMessage(message: Json): void;
  /** The reply to request `id` was past `maxResultSize`, and was dropped. */
  onOversized: (id: number) => void;
  /** The reply to request `id` could not be read. */
  onMalformed(id: number, error: unknown): void;
  /** The server has gone. `reason` continues a sentence that starts with its name. */
  onEnd(reason: string): void;
}

export interface WireRules {
  maxBytes: () => number;
  /** For the programs that the wire starts. */
  env: NodeJS.ProcessEnv;
}

export type OpenWire = (events: WireEvents) => Wire;

/** A reply was larger than `maxResultSize`. */
export class OversizedReply extends Error {}

/** An error with these words may mean that the server has forgotten its HTTP session. */
export const SESSION_WORDS = /session|initializ/i;

export const RPC_CODES = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  internalError: -32603,
  headerMismatch: -32020,
  unsupportedVersion: -32022,
  urlRequired: -32042,
  connectionClosed: -32000,
  timedOut: -32001,
} as const;

/** A JSON-RPC error: the other side received the request and refused it. */
export class RpcError extends Error {
  readonly code: number;
  readonly data: Json | undefined;
  /** The HTTP status that it came with, if that was no success. */
  status: number | undefined;

  /** Takes the `error` of a reply. */
  constructor({ code, message, data }: JsonObject) {
    super(typeof message === "string" ? message : "unknown error");
    this.code = Number(withRoundedDecimals(code));
    this.data = data;
  }
}
