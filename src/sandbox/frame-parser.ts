import { NO_BYTES, PREFIX_BYTES, readPrefix } from "../core/frames.ts";
import { PIPE_LIMITS } from "../core/limits.ts";

export interface Frame {
  id: number;
  header: Buffer;
  body: Uint8Array;
}

/** The sandbox broke the protocol, and must be ended. The message completes "The sandbox ...". */
export class ProtocolError extends Error {}

/** Cuts a stream's chunks into frames. It holds only bytes that have arrived, whatever size a prefix claims. */
export function frameParser(onFrame: (frame: Frame) => void): (chunk: Buffer) => void {
  let chunks: Buffer[] = [];
  /** How many more bytes it takes to get further: to a prefix's end, or to that of the frame that it announces. */
  let missingBytes = PREFIX_BYTES;

  return (chunk) => {
    chunks.push(chunk);
    missingBytes -= chunk.length;
    if (missingBytes > 0) return;
    const bytes = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    let at = 0;
    while ((missingBytes = at + PREFIX_BYTES - bytes.length) <= 0) {
      const { id, headerBytes, bodyBytes } = readPrefix(bytes, at);
      if (headerBytes > PIPE_LIMITS.headerBytes || bodyBytes > PIPE_LIMITS.bodyBytes)
        throw new ProtocolError("sent an oversize message, or bytes that are no message");
      missingBytes += headerBytes + bodyBytes;
      if (missingBytes > 0) break;
      const bodyAt = at + PREFIX_BYTES + headerBytes;
      const body = bodyBytes === 0 ? NO_BYTES : bytes.subarray(bodyAt, bodyAt + bodyBytes);
      onFrame({ id, header: bytes.subarray(at + PREFIX_BYTES, bodyAt), body });
      at = bodyAt + bodyBytes;
    }
    chunks = at < bytes.length ? [bytes.subarray(at)] : [];
  };
}
