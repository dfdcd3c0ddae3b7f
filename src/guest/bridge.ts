import type { PyodideAPI } from "pyodide";
import { MESSAGE_OVERHEAD_BYTES } from "../core/frames.ts";
import { PIPE_LIMITS } from "../core/limits.ts";
import { openPipeDevice } from "./device.ts";
import { emscripten, useEmscriptenOf } from "./files/emscripten.ts";
import { mountFolders } from "./files/file-system.ts";
import { openForWriting } from "./files/remote-file.ts";
import { watchForInterrupts } from "./interrupts.ts";
import { type Stream, startOutput, writeOutput } from "./output.ts";

/** What `codemode._pipe.Bridge` describes. */
export function createBridge(pyodide: PyodideAPI): object {
  useEmscriptenOf(pyodide);
  connectStreams(pyodide);
  watchForInterrupts(pyodide);
  readTimeZone();
  return {
    descriptor: openPipeDevice(pyodide),
    limits_json: JSON.stringify({ ...PIPE_LIMITS, overheadBytes: MESSAGE_OVERHEAD_BYTES }),
    mount: (foldersJson: string) => mountFolders(JSON.parse(foldersJson)),
    count_open_for_writing: () => openForWriting,
    start_output: startOutput,
    pause: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
  };
}

/** C reads the local time zone only once, so a snapshot holds that of the machine which made it. */
function readTimeZone(): void {
  const [standardName = 0, summerName = 0] = emscripten.HEAPU32.subarray(emscripten._tzname / 4);
  emscripten.__tzset_js(emscripten._timezone, emscripten._daylight, standardName, summerName);
}

function connectStreams(pyodide: PyodideAPI): void {
  const writer = (stream: Stream): { write(bytes: Uint8Array): number } => ({
    write(bytes) {
      writeOutput(stream, bytes);
      return bytes.length;
    },
  });
  pyodide.setStdin({ read: () => 0 });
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
