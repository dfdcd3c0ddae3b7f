import { messageOf } from "../core/errors.ts";
import { isObject, type Json, type JsonObject } from "../core/json.ts";
import type { CallContext } from "../core/source.ts";
import {
  type Channel,
  ChannelError,
  type OpenChannel,
  OversizedReply,
  RPC_CODES,
  RpcError,
} from "./channel.ts";

export interface PeerHandlers {
  onRequest(method: string, params: JsonObject): Promise<JsonObject>;
  onNotification(method: string, params: JsonObject): void;
  onEnd(): void;
}

export interface RequestOptions {
  /** Cancels the request, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** The call that the request serves. It is told of progress. */
  context?: CallContext;
  headers?: Record<string, string>;
}

interface Pending {
  resolve(result: JsonObject): void;
  reject(error: unknown): void;
  /** Rejects, and closes the request's stream. */
  abandon(error: unknown): void;
  context: CallContext | undefined;
  release(): void;
}

/**
 * JSON-RPC with one upstream. The SDK's `Client` is not used here: it rejects a whole list or a finished
 * call over one odd field, cannot say whether a failed request was delivered, and is slow to load.
 */
export class Peer {
  readonly channel: Channel;
  /** The `_meta` that every message carries from protocol 2026-07-28 on. */
  envelope: JsonObject | undefined;
  readonly #handlers: PeerHandlers;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  #onIdle: (() => void) | undefined;
  #endReason: string | undefined;

  constructor(open: OpenChannel, handlers: PeerHandlers) {
    this.#handlers = handlers;
    this.channel = open({
      onMessage: (message) => this.#receive(message),
      onOversized: (id) => this.#pending.get(id)?.abandon(new OversizedReply()),
      onEnd: (reason) => this.#end(reason),
    });
  }

  /** The calls that are waiting for a reply, oldest first. */
  callsInFlight(): CallContext[] {
    return [...this.#pending.values()].flatMap(({ context }) => context ?? []);
  }

  request(method: string, params: JsonObject, options: RequestOptions = {}): Promise<JsonObject> {
    const { signal, context, headers } = options;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.#endReason) throw new ChannelError(this.#endReason, { mayHaveRun: false, isLost: true });

      const id = ++this.#lastId;
      const isModern = this.envelope !== undefined;
      const stream = this.channel.isStreamableHttp ? new AbortController() : undefined;
      const fail = (error: unknown): void => this.#take(id)?.reject(error);
      const abandon = (error: unknown): void => {
        fail(error);
        stream?.abort();
      };
      const cancel = (): void => {
        abandon(signal?.reason);
        // In the new era, closing the stream is the cancellation.
        if (!(stream && isModern)) void this.notify("notifications/cancelled", { requestId: id });
      };
      signal?.addEventListener("abort", cancel);
      const release = (): void => signal?.removeEventListener("abort", cancel);
      this.#pending.set(id, { resolve, reject, abandon, context, release });

      const meta = context ? { ...this.envelope, progressToken: id } : this.envelope;
      const message = { jsonrpc: "2.0", id, method, params: meta ? { ...params, _meta: meta } : params };
      const sendOptions = stream && {
        headers,
        requestSignal: stream.signal,
        onRequestStreamEnd: () => fail(new ChannelError("hung up before it replied", { mayHaveRun: true })),
      };
      this.channel.send(message, sendOptions).catch(fail);
    });
  }

  /** Never rejects: a broken channel shows in the next request. */
  async notify(method: string, params?: JsonObject): Promise<void> {
    const sent = this.envelope ? { ...params, _meta: this.envelope } : params;
    await this.#post({ method, ...(sent && { params: sent }) });
  }

  /** Ends the connection once its calls in flight have their own answers. */
  retire(): void {
    this.#onIdle = () => this.#end("has lost its connection");
    if (this.callsInFlight().length === 0) this.#onIdle();
  }

  close(): Promise<void> {
    this.#end("was closed");
    return this.channel.close();
  }

  async #post(message: JsonObject): Promise<void> {
    if (!this.#endReason) await this.channel.send({ jsonrpc: "2.0", ...message }).catch(() => {});
  }

  #receive(message: Json): void {
    if (Array.isArray(message)) return message.filter(isObject).forEach((item) => this.#receive(item));
    if (!isObject(message)) return;
    const { id, method, result, error } = message;
    if (typeof method !== "string") {
      if (isObject(error)) this.#take(id)?.reject(RpcError.from(error));
      else if (result !== undefined) this.#take(id)?.resolve(isObject(result) ? result : {});
      return;
    }
    // A JSON log line may have a "method" too.
    if (message.jsonrpc !== "2.0") return;
    const params = isObject(message.params) ? message.params : {};
    if (id !== undefined && id !== null) void this.#answer(id, method, params);
    else if (method === "notifications/progress") this.#passOnProgress(params);
    else this.#handlers.onNotification(method, params);
  }

  async #answer(id: Json, method: string, params: JsonObject): Promise<void> {
    try {
      await this.#post({ id, result: await this.#handlers.onRequest(method, params) });
    } catch (error) {
      const code = error instanceof RpcError ? error.code : RPC_CODES.internalError;
      await this.#post({ id, error: { code, message: messageOf(error) } });
    }
  }

  #passOnProgress({ progressToken, progress, total, message }: JsonObject): void {
    if (typeof progress !== "number") return;
    this.#pending.get(Number(progressToken))?.context?.onProgress({
      progress,
      ...(typeof total === "number" && { total }),
      ...(typeof message === "string" && { message }),
    });
  }

  #take(id: Json | undefined): Pending | undefined {
    const key = typeof id === "string" || typeof id === "number" ? Number(id) : Number.NaN;
    const pending = this.#pending.get(key);
    this.#pending.delete(key);
    pending?.release();
    if (this.#onIdle && this.callsInFlight().length === 0) this.#onIdle();
    return pending;
  }

  #end(reason: string): void {
    if (this.#endReason) return;
    this.#endReason = reason;
    this.#handlers.onEnd();
    const error = new ChannelError(reason, { mayHaveRun: true, isLost: true });
    for (const id of this.#pending.keys()) this.#take(id)?.reject(error);
  }
}
