// This process's standard streams, where Node's own handling would lose data or show a stack trace.
import { fstatSync, writeFileSync } from "node:fs";
import { errnoOf, messageOf } from "../../platform/errors.ts";
import { tell } from "./terminal.ts";

/** Output that cannot be written fails the command, but only at its end, so that no script is cut off between two writes. */
export function watchOutput(): void {
  let hasFailed = false;
  for (const stream of [process.stdout, process.stderr]) {
    if (fstatSync(stream.fd).isFile()) writeWhole(stream);
    stream.on("error", (error) => {
      // A reader such as `head` has closed its pipe, and wants no more.
      if (errnoOf(error) === "EPIPE" || hasFailed) return;
      hasFailed = true;
      if (stream === process.stdout)
        tell(`codemode: The output is incomplete, since it could not be written: ${messageOf(error)}`);
    });
  }
  process.once("exit", () => {
    if (hasFailed) process.exitCode ||= 1;
  });
}

/** When a disk has room for only a part of a write, Node drops the rest and reports nothing. */
function writeWhole(stream: NodeJS.WriteStream & { fd: number }): void {
  stream._write = (bytes: Uint8Array, _encoding, done) => {
    try {
      writeFileSync(stream.fd, bytes);
    } catch (error) {
      return done(error as Error);
    }
    done();
  };
}

/** The next piece of standard input, or none at its end. Nothing is read until a script asks. */
export function readInput(signal: AbortSignal): Promise<Uint8Array> {
  const { stdin } = process;
  if (stdin.errored) return Promise.reject(stdin.errored);
  if (stdin.readableEnded || signal.aborted) return Promise.resolve(new Uint8Array());
  return new Promise((resolve, reject) => {
    const stop = (): void => {
      stdin.pause().off("data", give).off("end", give).off("error", reject);
      signal.removeEventListener("abort", stop);
    };
    const give = (piece = new Uint8Array()): void => {
      stop();
      resolve(piece);
    };
    stdin.on("data", give).on("end", give).on("error", reject).resume();
    signal.addEventListener("abort", stop);
  });
}
