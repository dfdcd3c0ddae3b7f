// Frames on stdin and stdout. Everything blocks: Emscripten's file callbacks cannot wait any other way.
import { PREFIX_BYTES, readPrefix, writePrefix } from "../core/frames.ts";

const BUFFER_BYTES = 64 * 1024;

const outgoing = new Uint8Array(BUFFER_BYTES);
const incoming = new Uint8Array(BUFFER_BYTES);
let unreadStart = 0;
let unreadEnd = 0;
/** Kept from the start, since the worker diverts what others write to stdout. */
const writeSync = Deno.stdout.writeSync.bind(Deno.stdout);

export function writeFrame(id: number, header: Uint8Array, body: Uint8Array): void {
  writePrefix(outgoing, { id, headerBytes: header.length, bodyBytes: body.length });
  const bodyAt = PREFIX_BYTES + header.length;
  if (bodyAt + body.length <= BUFFER_BYTES) {
    outgoing.set(header, PREFIX_BYTES);
    outgoing.set(body, bodyAt);
    write(outgoing.subarray(0, bodyAt + body.length));
  } else {
    for (const part of [outgoing.subarray(0, PREFIX_BYTES), header, body]) write(part);
  }
}

/** A whole frame, in a buffer of its own. What is not yet buffered is read straight into it. */
export function readFrame(): Uint8Array {
  while (unreadEnd - unreadStart < PREFIX_BYTES) {
    incoming.copyWithin(0, unreadStart, unreadEnd);
    unreadEnd -= unreadStart;
    unreadStart = 0;
    unreadEnd += read(incoming.subarray(unreadEnd));
  }
  const { headerBytes, bodyBytes } = readPrefix(incoming, unreadStart);
  const frame = new Uint8Array(PREFIX_BYTES + headerBytes + bodyBytes);
  let filled = Math.min(frame.length, unreadEnd - unreadStart);
  frame.set(incoming.subarray(unreadStart, unreadStart + filled));
  unreadStart += filled;
  while (filled < frame.length) filled += read(frame.subarray(filled));
  return frame;
}

// A closed pipe means that the gateway has gone, and the sandbox goes with it.
export function write(bytes: Uint8Array): void {
  try {
    for (let sent = 0; sent < bytes.length;) {
      sent += writeSync(sent === 0 ? bytes : bytes.subarray(sent));
    }
  } catch {
    Deno.exit(0);
  }
}

function read(into: Uint8Array): number {
  try {
    return Deno.stdin.readSync(into) ?? Deno.exit(0);
  } catch {
    return Deno.exit(0);
  }
}
