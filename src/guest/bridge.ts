import type { PyodideAPI } from "pyodide";
import { MESSAGE_OVERHEAD_BYTES, NO_BYTES } from "../core/frames.ts";
import { PIPE_LIMITS } from "../core/limits.ts";
import { bytesAt, fileError, useEmscriptenOf } from "./files/emscripten.ts";
import { mountFolders } from "./files/file-system.ts";
import { forbidChanges, openForWriting } from "./files/gateway.ts";
import {
  flushOutput,
  receive,
  request,
  startOutput,
  type Stream,
  takeInterrupt,
  writeOutput,
} from "./pipe.ts";
import { write } from "./stdio.ts";
import { useLocalZone } from "./time/local-time.ts";

const DEVICE_PATH = "/dev/gateway";
/** Far above those that Emscripten hands out. */
const MAJOR_NUMBER = 200;
const POLL_INTERVAL_MS = 40;
const SIGINT = 2;

let unreadInput = NO_BYTES;

/** What `codemode._pipe.Bridge` describes. */
export function createBridge(pyodide: PyodideAPI): object {
  useEmscriptenOf(pyodide);
  connectStreams(pyodide);
  watchForInterrupts(pyodide);
  return {
    descriptor: openPipeDevice(pyodide),
    limits_json: JSON.stringify({ ...PIPE_LIMITS, overheadBytes: MESSAGE_OVERHEAD_BYTES }),
    mount: (foldersJson: string) => mountFolders(JSON.parse(foldersJson)),
    use_zone: (zoneJson: string) => useLocalZone(JSON.parse(zoneJson)),
    count_open_for_writing: () => openForWriting,
    forbid_file_changes: forbidChanges,
    start_output: startOutput,
    pause: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
  };
}

function connectStreams(pyodide: PyodideAPI): void {
  const writer = (stream: Stream): { write(bytes: Uint8Array): number } => ({
    write(bytes) {
      writeOutput(stream, bytes);
      return bytes.length;
    },
  });
  pyodide.setStdin({ read: readInput });
  pyodide.setStdout(writer("stdout"));
  pyodide.setStderr(writer("stderr"));
  // The real stdout is the channel, where stray text would end the sandbox.
  const encoder = new TextEncoder();
  console.log =
    console.info =
    console.debug =
      (...values: unknown[]) => {
        const parts = values.map((value) => (typeof value === "string" ? value : Deno.inspect(value)));
        writeOutput("stdout", encoder.encode(`${parts.join(" ")}\n`));
      };
}

/** Fills the start of `target` from standard input, and gives the number of bytes. */
function readInput(target: Uint8Array): number {
  if (unreadInput.length === 0) {
    const { error, body } = request("run.input", {});
    // A "usage" error means that this run is served no input, as a tool's is not.
    if (error && error.code !== "usage") throw fileError("EIO");
    unreadInput = body;
  }
  const piece = unreadInput.subarray(0, target.length);
  target.set(piece);
  unreadInput = unreadInput.subarray(piece.length);
  return piece.length;
}

/**
 * Gives Python the channel as a file descriptor: a system call costs a tenth of a call through Pyodide's
 * proxies. Python writes whole frames. Reading at position 0 waits for the next frame, and reading further
 * on gives the rest of it, so a reader that is interrupted halfway leaves the channel in order.
 */
function openPipeDevice({ FS }: PyodideAPI): number {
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
  FS.mkdev(DEVICE_PATH, device);
  return FS.open(DEVICE_PATH, "r+").fd;
}

/**
 * Running Python reads index 0 of the interrupt buffer every few dozen steps. Here that is a getter
 * which now and then asks the gateway, so that a busy script can be stopped without a second thread.
 */
function watchForInterrupts(pyodide: PyodideAPI): void {
  let askedAtMs = Date.now();
  const buffer = {
    get 0(): number {
      // The wall clock can be set back, hence `abs`. The monotonic clock is too slow to read here.
      if (Math.abs(Date.now() - askedAtMs) >= POLL_INTERVAL_MS) {
        request("sandbox.poll", {});
        askedAtMs = Date.now();
      }
      return takeInterrupt() ? SIGINT : 0;
    },
    set 0(_cleared: number) {},
  };
  pyodide.setInterruptBuffer(buffer as unknown as Int32Array);
}
