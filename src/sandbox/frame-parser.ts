import { NO_BYTES, type Prefix, PREFIX_BYTES, readPrefix } from "../core/frames.ts";
import { PIPE_LIMITS } from "../core/limits.ts";

export interface Frame {
  id: number;
  header: Buffer;
  body: Uint8Array;
}

/** The sandbox broke the protocol, and must be ended. The message completes "The sandbox ...". */
export class ProtocolError extends Error {}

/** Cuts a stream into frames. It holds only bytes that have arrived, whatever size a prefix claims. */
export class FrameParser {
  readonly #onFrame: (frame: Frame) => void;
  #chunks: Buffer[] = [];
  #bufferedBytes = 0;
  /** How many bytes it takes to get further: a prefix, or the frame that it announces. */
  #neededBytes = PREFIX_BYTES;

  constructor(onFrame: (frame: Frame) => void) {
    this.#onFrame = onFrame;
  }

  push(chunk: Buffer): void {
    this.#bufferedBytes += chunk.length;
    this.#chunks.push(chunk);
    if (this.#bufferedBytes < this.#neededBytes) return;
    const bytes = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const used = this.#cut(bytes);
    this.#chunks = used < bytes.length ? [bytes.subarray(used)] : [];
    this.#bufferedBytes = bytes.length - used;
  }

  #cut(bytes: Buffer): number {
    for (let at = 0; ; at += this.#neededBytes) {
      this.#neededBytes = PREFIX_BYTES;
      if (bytes.length - at < PREFIX_BYTES) return at;
      const { id, headerBytes, bodyBytes } = checked(readPrefix(bytes, at));
      this.#neededBytes += headerBytes + bodyBytes;
      if (bytes.length - at < this.#neededBytes) return at;
      const bodyAt = at + PREFIX_BYTES + headerBytes;
      this.#onFrame({
        id,
        header: bytes.subarray(at + PREFIX_BYTES, bodyAt),
        body: bodyBytes === 0 ? NO_BYTES : bytes.subarray(bodyAt, bodyAt + bodyBytes),
      });
    }
  }
}

function checked(prefix: Prefix): Prefix {
  if (prefix.headerBytes > PIPE_LIMITS.headerBytes || prefix.bodyBytes > PIPE_LIMITS.bodyBytes) {
    throw new ProtocolError("sent an oversize message, or bytes that are no message");
  }
  return prefix;
}
