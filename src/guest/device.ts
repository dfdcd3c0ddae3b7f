import type { PyodideAPI } from "pyodide";
import { NO_BYTES } from "../core/frames.ts";
import { bytesAt } from "./files/emscripten.ts";
import { flushOutput } from "./output.ts";
import { receive } from "./pipe.ts";
import { write } from "./stdio.ts";

const PATH = "/dev/gateway";
/** Far above those that Emscripten hands out. */
const MAJOR_NUMBER = 200;

/**
 * Gives Python the channel as a file descriptor: a system call costs a tenth of a call through Pyodide's
 * proxies. Python writes whole frames. Reading at position 0 waits for the next frame, and reading further
 * on gives the rest of it, so a reader that is interrupted halfway leaves the channel in order.
 */
export function openPipeDevice({ FS }: PyodideAPI): number {
  let frame = NO_BYTES;
  const device = FS.makedev(MAJOR_NUMBER, 0);
  FS.registerDevice(device, {
    read(_stream: unknown, heap: Int8Array, address: number, length: number, position: number): number {
      if (position === 0) frame = receive();
      const part = frame.subarray(position, position + length);
      bytesAt(heap, address, length).set(part);
      if (position + length >= frame.length) frame = NO_BYTES;
      return part.length;
    },
    write(_stream: unknown, heap: Int8Array, address: number, length: number): number {
      flushOutput();
      write(bytesAt(heap, address, length));
      return length;
    },
  });
  FS.mkdev(PATH, device);
  return FS.open(PATH, "r+").fd;
}
