import { messageOf } from "../../platform/errors.ts";
import { isObject, type Json, type JsonObject, objectOf, withRoundedDecimals } from "../../platform/json.ts";
import type { CallContext } from "../../core/source.ts";
import { clip } from "../../platform/text.ts";
import { DeliveryError, maybeRun, unanswered } from "../delivery-error.ts";
import { type Wire, type OpenWire, OversizedReply, RPC_CODES, RpcError } from "./wire.ts";

interface PeerHandlers {
  onRequest(method: string, params: JsonObject): Promise<JsonObject>;
  onNotification(method: string): void;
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
  /** Set where the request has an HTTP stream of its own. */
  stream: AbortController | undefined;
  context: CallContext | undefined;
  release(): void;
}

/**
 * JSON-RPC with one upstream. The SDK's `Client` is not used here: it rejects a whole list or a finished
 * call over one odd field, cannot say whether a failed request was delivered, and is slow to load.
 */
export class Peer {
  readonly wire: Wire;
  /** The `_meta` that every message carries from protocol 2026-07-28 on. */
  envelope: JsonObject | undefined;
  readonly #lifetime = new AbortController();
  /** Aborts when the connection ends. Its reason continues a sentence that starts with the server's name. */
  readonly ended: AbortSignal = this.#lifetime.signal;
  readonly #handlers: PeerHandlers;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  #onIdle: (() => void) | undefined;

  constructor(open: OpenWire, handlers: PeerHandlers) {
    this.#handlers = handlers;
    this.wire = open({
      onMessage: (message) => this.#receive(message),
      onOversized: (id) => this.#abandon(id, new OversizedReply()),
      onMalformed: (id, error) => this.#abandon(id, malformed(messageOf(error))),
      onEnd: (reason) => this.#end(reason),
    });
  }

  /** The calls that are waiting for a reply, oldest first. */
  callsInFlight(): CallContext[] {
    return [...this.#pending.values()].flatMap(({ context }) => context ?? []);
  }

  request(method: string, params: JsonObject, options: RequestOptions = {}): Promise<JsonObject> {
    const { signal, context, headers } = options;
    const reply = new Promise<JsonObject>((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.ended.aborted) throw new DeliveryError(this.ended.reason, { mayHaveRun: false, isLost: true });

      const id = ++this.#lastId;
      const { envelope } = this;
      const stream = this.wire.isStreamableHttp ? new AbortController() : undefined;
      const fail = (error: unknown): void => this.#take(id)?.reject(error);
      const cancel = (): void => {
        this.#abandon(id, signal?.reason);
        // From MCP 2026-07-28 on, closing the stream cancels the request, and no notification is sent.
        if (!(stream && envelope)) void this.notify("notifications/cancelled", { requestId: id });
      };
      signal?.addEventListener("abort", cancel);
      const release = (): void => signal?.removeEventListener("abort", cancel);
      this.#pending.set(id, { resolve, reject, stream, context, release });

      const meta = context ? { ...envelope, ...context.trace, progressToken: id } : envelope;
      const message = { jsonrpc: "2.0", id, method, params: meta ? { ...params, _meta: meta } : params };
      const sendOptions = stream && {
        headers,
        requestSignal: stream.signal,
        onRequestStreamEnd: () => fail(unanswered("hung up before it replied", { mayHaveRun: true })),
      };
      this.wire.send(message, sendOptions).catch(fail);
    });
    // What a call gives is data for a script, and keeps its digits. Any other reply is for the gateway to read.
    return context ? reply : reply.then(withRoundedDecimals);
  }

  /** Never rejects: a broken wire shows in the next request. */
  async notify(method: string, params?: JsonObject): Promise<void> {
    const sent = this.envelope ? { ...params, _meta: this.envelope } : params;
    await this.#post({ method, ...(sent && { params: sent }) });
  }

  /** Ends the connection as soon as no call is waiting for a reply. */
  retire(): void {
    this.#onIdle = () => this.#end("has lost its connection");
    if (this.callsInFlight().length === 0) this.#onIdle();
  }

  close(): Promise<void> {
    this.#end("was closed");
    return this.wire.close();
  }

  async #post(message: JsonObject): Promise<void> {
    if (!this.ended.aborted) await this.wire.send({ jsonrpc: "2.0", ...message }).catch(() => {});
  }

  #receive(message: Json): void {
    if (Array.isArray(message)) return message.filter(isObject).forEach((item) => this.#receive(item));
    if (!isObject(message)) return;
    const { method } = message;
    const id = withRoundedDecimals(message.id);
    if (typeof method !== "string") return this.#settle(id, message);
    // A JSON log line may have a "method" too.
    if (message.jsonrpc !== "2.0") return;
    // A server may log our own call. It would log our refusal of that too, which would pass for its reply.
    if (method === "tools/call") return;
    const params = objectOf(withRoundedDecimals(message.params));
    if (id !== undefined && id !== null) void this.#answer(id, method, params);
    else if (method === "notifications/progress") this.#passOnProgress(params);
    else this.#handlers.onNotification(method);
  }

  #settle(id: Json | undefined, { id: _written, jsonrpc, result, error, ...rest }: JsonObject): void {
    // A JSON log line may have an "id" and a "result" too.
    if (jsonrpc === undefined && Object.keys(rest).length > 0) return;
    if (isObject(error)) this.#take(id ?? this.#unreadRequest(error))?.reject(new RpcError(error));
    else if (isObject(result)) this.#take(id)?.resolve(result);
    else if (jsonrpc === undefined && result === undefined) return;
    else if (error) this.#take(id)?.reject(new RpcError({ code: RPC_CODES.internalError, message: error }));
    else if (result === undefined) this.#take(id)?.reject(malformed("it has neither a result nor an error"));
    // A bare value is kept as the result's content.
    else this.#take(id)?.resolve(result === null ? {} : { content: result });
  }

  /** A server that cannot read a request answers with no id. With one request open, that is the one. */
  #unreadRequest({ code }: JsonObject): number | undefined {
    const [only, other] = [...this.#pending].filter(([, { context }]) => context);
    const isUnread = code === RPC_CODES.parseError || code === RPC_CODES.invalidRequest;
    return isUnread && !other ? only?.[0] : undefined;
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

  /** Rejects a request, and closes its stream. */
  #abandon(id: number, error: unknown): void {
    const pending = this.#take(id);
    pending?.reject(error);
    pending?.stream?.abort();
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
    if (this.ended.aborted) return;
    this.#lifetime.abort(reason);
    const error = new DeliveryError(reason, { mayHaveRun: true, isLost: true });
    for (const id of this.#pending.keys()) this.#take(id)?.reject(error);
  }
}

function malformed(why: string): DeliveryError {
  return maybeRun(`sent a reply that is not valid JSON-RPC (${clip(why.replaceAll(/\s+/g, " "), 200)})`);
}
