// Frames on stdin and stdout. Everything blocks: Emscripten's file callbacks cannot wait any other way.
import { NO_BYTES, PREFIX_BYTES, readPrefix, writePrefix } from "../core/frames.ts";

export interface Frame {
  id: number;
  header: string;
  body: Uint8Array;
}

const BUFFER_BYTES = 64 * 1024;
const MAX_BYTES_PER_CHAR = 3;

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const outgoing = new Uint8Array(BUFFER_BYTES);
const headerRoom = outgoing.subarray(PREFIX_BYTES);
const incoming = new Uint8Array(BUFFER_BYTES);
let unreadStart = 0;
let unreadEnd = 0;

export function writeFrame(id: number, header: string, body: Uint8Array): void {
  if (header.length * MAX_BYTES_PER_CHAR + body.length <= headerRoom.length) {
    const headerBytes = encoder.encodeInto(header, headerRoom).written;
    writePrefix(outgoing, { id, headerBytes, bodyBytes: body.length });
    headerRoom.set(body, headerBytes);
    write(outgoing.subarray(0, PREFIX_BYTES + headerBytes + body.length));
  } else {
    const encoded = encoder.encode(header);
    writePrefix(outgoing, { id, headerBytes: encoded.length, bodyBytes: body.length });
    for (const part of [outgoing.subarray(0, PREFIX_BYTES), encoded, body]) write(part);
  }
}

export function readFrame(): Frame {
  const { id, headerBytes, bodyBytes } = readPrefix(borrow(PREFIX_BYTES));
  const header = decoder.decode(borrow(headerBytes));
  return { id, header, body: bodyBytes === 0 ? NO_BYTES : read(bodyBytes) };
}

/** The next bytes, valid only until the next read. */
function borrow(size: number): Uint8Array {
  if (size > 0 && unreadStart === unreadEnd) {
    unreadStart = 0;
    unreadEnd = readSome(incoming);
  }
  if (size > unreadEnd - unreadStart) return read(size);
  unreadStart += size;
  return incoming.subarray(unreadStart - size, unreadStart);
}

/** The next bytes, in a buffer of their own. What is not yet buffered is read straight into it. */
function read(size: number): Uint8Array {
  const bytes = new Uint8Array(size);
  let filled = Math.min(size, unreadEnd - unreadStart);
  bytes.set(incoming.subarray(unreadStart, unreadStart + filled));
  unreadStart += filled;
  while (filled < size) filled += readSome(bytes.subarray(filled));
  return bytes;
}

// A closed pipe means that the gateway has gone, and the sandbox goes with it.
function readSome(into: Uint8Array): number {
  try {
    return Deno.stdin.readSync(into) ?? Deno.exit(0);
  } catch {
    return Deno.exit(0);
  }
}

export function write(bytes: Uint8Array): void {
  try {
    for (let sent = 0; sent < bytes.length;) {
      sent += Deno.stdout.writeSync(sent === 0 ? bytes : bytes.subarray(sent));
    }
  } catch {
    Deno.exit(0);
  }
}
