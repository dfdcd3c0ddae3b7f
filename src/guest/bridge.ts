import type { PyodideAPI } from "pyodide";
import type { PyBuffer } from "pyodide/ffi";
import { NO_BYTES } from "../core/frames.ts";
import { mountFolders } from "./files/mount.ts";
import { watchForInterrupts } from "./interrupts.ts";
import { type Stream, startOutput, writeOutput } from "./output.ts";
import { receive, send } from "./pipe.ts";

/** What `codemode._pipe.Bridge` describes. Strings and numbers cross cheaply, so little else does. */
export function createBridge(pyodide: PyodideAPI): object {
  connectStreams(pyodide);
  const interrupts = watchForInterrupts(pyodide);
  let lastBody = NO_BYTES;
  return {
    send(header: string, wantsReply: boolean, body?: PyBuffer): number {
      const view = body?.getBuffer("u8");
      try {
        return send(header, (view?.data as Uint8Array | undefined) ?? NO_BYTES, wantsReply);
      } finally {
        view?.release();
      }
    },
    receive(): string {
      const { id, header, body } = receive();
      interrupts.postpone();
      lastBody = body;
      return `[${id},${header},${body.length}]`;
    },
    take_body(into: PyBuffer): void {
      const view = into.getBuffer("u8");
      (view.data as Uint8Array).set(lastBody);
      view.release();
      lastBody = NO_BYTES;
    },
    mount: (foldersJson: string) => mountFolders(pyodide, JSON.parse(foldersJson)),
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
  pyodide.setStdin({ read: () => 0 });
  pyodide.setStdout(writer("stdout"));
  pyodide.setStderr(writer("stderr"));
  // The real stdout is the pipe, where stray text would end the sandbox.
  const encoder = new TextEncoder();
  console.log =
    console.info =
    console.debug =
      (...values: unknown[]) => {
        const parts = values.map((value) => (typeof value === "string" ? value : Deno.inspect(value)));
        writeOutput("stdout", encoder.encode(`${parts.join(" ")}\n`));
      };
}
