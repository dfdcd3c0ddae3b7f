// The pipe's framing, for both of its ends. A frame is three little-endian 32-bit numbers (an id, the
// header's size and the body's), then a JSON header, then a raw body.
//
// The sandbox sends requests, `{ method, params }`, and the gateway answers each under the same id with
// `{ result }` or `{ error }`. The lowest ids are reserved.

/** From the sandbox: a message that wants no reply. From the gateway: the alarm that it had set, or a probe. */
export const UNNUMBERED_ID = 0;
/** From the gateway: stop the script. */
export const INTERRUPT_ID = 1;
/** Requests from the sandbox's JavaScript block, so one id serves them all. Python counts on from here. */
export const JAVASCRIPT_ID = 2;

export const PREFIX_BYTES = 12;
/** What the gateway spends on keeping one message, beyond its bytes. */
export const MESSAGE_OVERHEAD_BYTES = 4096;
export const NO_BYTES: Uint8Array = new Uint8Array(0);

export interface Prefix {
  id: number;
  headerBytes: number;
  bodyBytes: number;
}

export function readPrefix(bytes: Uint8Array, at = 0): Prefix {
  return {
    id: readNumber(bytes, at),
    headerBytes: readNumber(bytes, at + 4),
    bodyBytes: readNumber(bytes, at + 8),
  };
}

export function writePrefix(bytes: Uint8Array, { id, headerBytes, bodyBytes }: Prefix): void {
  writeNumber(bytes, 0, id);
  writeNumber(bytes, 4, headerBytes);
  writeNumber(bytes, 8, bodyBytes);
}

// By hand, since a DataView for each frame costs more than the rest of its parsing.
function readNumber(bytes: Uint8Array, at: number): number {
  let value = 0;
  for (let place = 3; place >= 0; place--) value = value * 256 + (bytes[at + place] ?? 0);
  return value;
}

function writeNumber(bytes: Uint8Array, at: number, value: number): void {
  for (let place = 0; place < 4; place++) bytes[at + place] = value >>> (8 * place);
}
