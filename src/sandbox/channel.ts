// The gateway's end of a sandbox's channel. A script may own its whole process, so nothing that arrives is
// trusted: a handler sees only parameters that passed their schema, a request gets at most one reply, and a
// sandbox that makes the gateway hold more than `PIPE_LIMITS.heldBytes` is ended.
import type { Writable } from "node:stream";
import { batchFurtherWrites } from "../platform/batch-writes.ts";
import { CodemodeError, usageError } from "../core/errors.ts";
import { messageOf } from "../platform/errors.ts";
import {
  MESSAGE_OVERHEAD_BYTES,
  NO_BYTES,
  PREFIX_BYTES,
  UNNUMBERED_ID,
  writePrefix,
} from "../core/frames.ts";
import { stringifyJson } from "../platform/json.ts";
import { PIPE_LIMITS } from "../core/limits.ts";
import { type GuestReply, type GuestRequest, type Handler, SCRIPT_ENDED } from "../core/sandbox.ts";
import { type Frame, type Message, paramsProblem, ProtocolError } from "./messages.ts";

/** A larger body is written as it is, where a smaller one is copied to save a system call. */
const INLINE_BODY_BYTES = 64 * 1024;
/** All requests share this error, since making one for each of thousands would be slow. */
const GIVEN_UP = new DOMException("The script no longer waits for this.", "AbortError");

class OpenRequest implements GuestRequest<never> {
  readonly params: never;
  readonly body: Uint8Array;
  readonly heldBytes: number;
  #controller?: AbortController;
  #reason?: Error;

  constructor(message: Message, { header, body }: Frame) {
    this.params = message.params as never;
    this.body = body;
    this.heldBytes = header.length + body.length + MESSAGE_OVERHEAD_BYTES;
  }

  /** Made on first use, since an AbortController costs more than the rest of a request. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#reason) this.abort(this.#reason);
    return this.#controller.signal;
  }

  abort(reason: Error): void {
    this.#reason = reason;
    this.#controller?.abort(reason);
  }
}

export class Channel {
  readonly #output: Writable;
  readonly #onViolation: (error: ProtocolError) => void;
  readonly #open = new Map<number, OpenRequest>();
  /** The bytes of requests whose handlers have not finished, and of frames that the sandbox has not read. */
  #heldBytes = 0;

  constructor(output: Writable, onViolation: (error: ProtocolError) => void) {
    this.#output = output;
    this.#onViolation = onViolation;
  }

  serve(frame: Frame, message: Message, handler: Handler | undefined): void {
    const { id } = frame;
    if (this.#open.has(id)) throw new ProtocolError("used one id for two requests");
    if (!handler) {
      return this.#refuse(id, usageError(`${message.method} is not available now.`));
    }
    const problem = paramsProblem(message);
    if (problem) {
      // A request may hold a script's mistake, and the script is told. A notification cannot be refused.
      if (id === UNNUMBERED_ID) throw new ProtocolError("sent a malformed message");
      return this.#refuse(id, new CodemodeError("validation", `${message.method}: ${problem}`));
    }
    const request = new OpenRequest(message, frame);
    try {
      const reply = handler(request);
      if (reply instanceof Promise) this.#replyLater(id, request, reply);
      else this.#reply(id, reply);
    } catch (error) {
      this.#refuse(id, error);
    }
  }

  /** Aborts the request's handler. No reply is sent. */
  cancel(id: number, reason = GIVEN_UP): void {
    const request = this.#open.get(id);
    this.#open.delete(id);
    request?.abort(reason);
  }

  cancelAll(): void {
    for (const id of this.#open.keys()) this.cancel(id, SCRIPT_ENDED);
  }

  send(id: number, header: object, body: Uint8Array | string = NO_BYTES): void {
    const text = stringifyJson(header);
    const headerBytes = Buffer.byteLength(text);
    const bodyBytes = Buffer.byteLength(body);
    const cost = headerBytes + bodyBytes + MESSAGE_OVERHEAD_BYTES;
    if (!this.#hold(cost)) return;
    const isInline = bodyBytes <= INLINE_BODY_BYTES;
    const frame = Buffer.allocUnsafe(PREFIX_BYTES + headerBytes + (isInline ? bodyBytes : 0));
    writePrefix(frame, { id, headerBytes, bodyBytes });
    frame.write(text, PREFIX_BYTES);
    if (!isInline) this.#output.write(frame);
    else if (typeof body === "string") frame.write(body, PREFIX_BYTES + headerBytes);
    else frame.set(body, PREFIX_BYTES + headerBytes);
    this.#output.write(isInline ? frame : body, () => (this.#heldBytes -= cost));
    batchFurtherWrites(this.#output);
  }

  #replyLater(id: number, request: OpenRequest, pending: Promise<GuestReply | void>): void {
    if (id !== UNNUMBERED_ID) this.#open.set(id, request);
    this.#hold(request.heldBytes);
    const close = (): boolean => {
      this.#heldBytes -= request.heldBytes;
      return this.#open.get(id) === request && this.#open.delete(id);
    };
    pending.then(
      (reply) => close() && this.#reply(id, reply),
      (error: unknown) => close() && this.#refuse(id, error),
    );
  }

  #reply(id: number, reply: GuestReply | void): void {
    if (id === UNNUMBERED_ID) return;
    try {
      this.send(id, { result: reply?.result }, reply?.body);
    } catch (error) {
      this.#refuse(id, error);
    }
  }

  #refuse(id: number, error: unknown): void {
    if (id === UNNUMBERED_ID) return;
    const { code, message, details } =
      error instanceof CodemodeError
        ? error
        : new CodemodeError("sandbox", `The gateway could not serve the script: ${messageOf(error)}`);
    this.send(id, { error: { code, message, details } });
  }

  /** The limit is checked before `bytes` is added, so that a single large reply always passes. */
  #hold(bytes: number): boolean {
    const hasRoom = this.#heldBytes <= PIPE_LIMITS.heldBytes;
    if (!hasRoom) this.#onViolation(new ProtocolError("flooded the gateway with requests"));
    this.#heldBytes += bytes;
    return hasRoom;
  }
}
