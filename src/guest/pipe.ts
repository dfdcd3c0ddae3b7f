// The sandbox's end of the pipe. JavaScript and Python share it: one reader sorts the frames for both.
import { FIRST_REQUEST_ID, INTERRUPT_ID, NO_BYTES, UNNUMBERED_ID } from "../core/frames.ts";
import { flushOutput } from "./output.ts";
import { type Frame, readFrame, writeFrame } from "./stdio.ts";

export class GatewayError extends Error {
  override readonly name = "GatewayError";
  readonly code: string;
  readonly details: Record<string, unknown>;

  constructor({ code, message, details }: Pick<GatewayError, "code" | "message" | "details">) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

export interface Reply<Result> {
  result: Result;
  body: Uint8Array;
}

const LAST_REQUEST_ID = 2 ** 31 - 1;

/** Frames for Python that arrived while JavaScript was waiting for its own. */
const backlog: Frame[] = [];
let nextId = FIRST_REQUEST_ID;
let isInterrupted = false;

/** Blocks until the gateway answers. An interrupt waits until Python runs again. */
export function request<Result = unknown>(method: string, params: object, body = NO_BYTES): Reply<Result> {
  const id = send(JSON.stringify({ method, params }), body, true);
  for (;;) {
    const frame = readFrame();
    if (frame.id === id) {
      const { result, error } = JSON.parse(frame.header);
      if (error) throw new GatewayError(error);
      return { result, body: frame.body };
    }
    if (frame.id === INTERRUPT_ID) isInterrupted = true;
    else backlog.push(frame);
  }
}

/** Gives the id under which the reply will come. */
export function send(header: string, body: Uint8Array, wantsReply: boolean): number {
  flushOutput();
  const id = wantsReply ? nextId : UNNUMBERED_ID;
  if (wantsReply) nextId = id === LAST_REQUEST_ID ? FIRST_REQUEST_ID : id + 1;
  writeFrame(id, header, body);
  return id;
}

/** Blocks until there is a frame for Python. */
export function receive(): Frame {
  flushOutput();
  if (takeInterrupt()) return { id: INTERRUPT_ID, header: "{}", body: NO_BYTES };
  return backlog.shift() ?? readFrame();
}

/** Whether an interrupt has arrived that Python has not yet heard of. */
export function takeInterrupt(): boolean {
  const was = isInterrupted;
  isInterrupted = false;
  return was;
}
