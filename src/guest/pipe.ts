// The sandbox's end of the channel. JavaScript and Python share it, and one reader sorts the frames for both:
// a frame for Python that arrives while JavaScript waits is kept, so none is lost and they stay in order.
import {
  INTERRUPT_ID,
  JAVASCRIPT_ID,
  NO_BYTES,
  PREFIX_BYTES,
  readPrefix,
  UNNUMBERED_ID,
} from "../core/frames.ts";
import { readFrame, writeFrame } from "./stdio.ts";

export type Stream = "stdout" | "stderr";

export interface Reply<Result> {
  result: Result;
  error?: { code: string; details: { errno?: string } };
  body: Uint8Array;
}

/** `print` writes each argument and the line's end apart. After this many writes, only whole lines go. */
const EAGER_WRITES = 1000;
/** Keeps frames small, so that the gateway's cap on output acts early on one huge write. */
const PIECE_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

const encoder = new TextEncoder();
const decoder = new TextDecoder();
/** Frames for Python that arrived while JavaScript was waiting for its own. */
const backlog: Uint8Array[] = [];
let interrupt: Uint8Array | undefined;

const HEADERS = { stdout: headerFor("stdout"), stderr: headerFor("stderr") };

const held = new Uint8Array(8 * 1024);
let heldBytes = 0;
let heldStream: Stream = "stdout";
let writes = 0;

/** Blocks until the gateway answers. An interrupt waits until Python runs again. */
export function request<Result = unknown>(method: string, params: object, body = NO_BYTES): Reply<Result> {
  post(JAVASCRIPT_ID, { method, params }, body);
  for (;;) {
    const frame = readFrame();
    const { id, headerBytes } = readPrefix(frame);
    if (id === JAVASCRIPT_ID) {
      const bodyAt = PREFIX_BYTES + headerBytes;
      const header = JSON.parse(decoder.decode(frame.subarray(PREFIX_BYTES, bodyAt)));
      return { ...header, body: frame.subarray(bodyAt) };
    }
    if (id === INTERRUPT_ID) interrupt = frame;
    else backlog.push(frame);
  }
}

export function notify(method: string, params: object, body = NO_BYTES): void {
  post(UNNUMBERED_ID, { method, params }, body);
}

/** Blocks until there is a frame for Python. */
export function receive(): Uint8Array {
  flushOutput();
  return takeInterrupt() ?? backlog.shift() ?? readFrame();
}

export function isInterrupted(): boolean {
  return interrupt !== undefined;
}

/** An interrupt that Python has not yet heard of. */
export function takeInterrupt(): Uint8Array | undefined {
  const taken = interrupt;
  interrupt = undefined;
  return taken;
}

function post(id: number, header: object, body: Uint8Array): void {
  flushOutput();
  writeFrame(id, encoder.encode(JSON.stringify(header)), body);
}

export function startOutput(): void {
  writes = 0;
}

/** Output is sent at once, since the script's next statement may hang until the sandbox is killed. */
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
  return encoder.encode(JSON.stringify({ method: "run.output", params: { stream } }));
}
