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
import { flushOutput } from "./output.ts";
import { readFrame, writeFrame } from "./stdio.ts";

export interface Reply<Result> {
  result: Result;
  error?: { details: { errno?: string } };
  body: Uint8Array;
}

const encoder = new TextEncoder();
const decoder = new TextDecoder();
/** Frames for Python that arrived while JavaScript was waiting for its own. */
const backlog: Uint8Array[] = [];
let interrupt: Uint8Array | undefined;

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
