// The real stdout is the pipe, where stray text would end the worker. So what a tool prints goes in frames.
import { Console } from "node:console";
import process from "node:process";
import { flushOutput, writeOutput } from "../output.ts";

export function divertConsole(): void {
  Deno.stdout.writeSync = print;
  Deno.stdout.write = async (bytes) => print(bytes);
  for (const stream of [process.stdout, process.stderr]) {
    stream._write = (chunk: Uint8Array | string, _encoding: unknown, done: () => void) => {
      print(typeof chunk === "string" ? new TextEncoder().encode(chunk) : chunk);
      done();
    };
  }
  Object.assign(console, new Console(process.stdout));
}

function print(bytes: Uint8Array): number {
  writeOutput("stdout", bytes);
  flushOutput();
  return bytes.length;
}
