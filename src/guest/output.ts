// Output is sent at once, since the script's next statement may hang until the sandbox is killed.
import { UNNUMBERED_ID } from "../core/frames.ts";
import { writeFrame } from "./stdio.ts";

export type Stream = "stdout" | "stderr";

/** `print` writes each argument and the line's end apart. After this many writes, only whole lines go. */
const EAGER_WRITES = 1000;
/** Keeps frames small, so that the gateway's cap on output acts early on one huge write. */
const PIECE_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

const HEADERS = { stdout: headerFor("stdout"), stderr: headerFor("stderr") };

const held = new Uint8Array(8 * 1024);
let heldBytes = 0;
let heldStream: Stream = "stdout";
let writes = 0;

export function startOutput(): void {
  writes = 0;
}

export function writeOutput(stream: Stream, bytes: Uint8Array): void {
  if (stream !== heldStream || heldBytes + bytes.length > held.length) flushOutput();
  if (bytes.length > held.length) return sendInPieces(stream, bytes);
  held.set(bytes, heldBytes);
  heldBytes += bytes.length;
  heldStream = stream;
  if (++writes <= EAGER_WRITES || bytes.includes(NEWLINE)) flushOutput();
}

export function flushOutput(): void {
  if (heldBytes === 0) return;
  writeFrame(UNNUMBERED_ID, HEADERS[heldStream], held.subarray(0, heldBytes));
  heldBytes = 0;
}

function sendInPieces(stream: Stream, bytes: Uint8Array): void {
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = start + PIECE_BYTES;
    // A character has at most three continuation bytes, and stays in one piece.
    for (let back = 0; back < 3 && (bytes[end] ?? 0) >> 6 === 0b10; back++) end--;
    writeFrame(UNNUMBERED_ID, HEADERS[stream], bytes.subarray(start, end));
  }
}

function headerFor(stream: Stream): Uint8Array {
  return new TextEncoder().encode(JSON.stringify({ method: "run.output", params: { stream } }));
}
