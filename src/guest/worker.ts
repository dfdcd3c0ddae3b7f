// The process of a JavaScript tool. It ends each task as a sandbox ends a run, and the gateway then kills it or keeps it.
import { Console } from "node:console";
import process from "node:process";
import { JAVASCRIPT_ID, NO_BYTES, PREFIX_BYTES, readPrefix } from "../core/frames.ts";
import { objectFrom, parseJson } from "../platform/json.ts";
import { MB, PIPE_LIMITS } from "../core/limits.ts";
import type { Script, ScriptEnd, LocalToolTask } from "../core/sandbox.ts";
import { flushOutput, writeOutput } from "./pipe.ts";
import { readFrame, writeFrame } from "./stdio.ts";
import { describe, findFunction, type Module } from "./worker/exports.ts";
import { failureText } from "./worker/failure.ts";

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

// While this is a spare, have Deno load what most tools need: its Node layer and its TypeScript parser.
await Promise.all(["node:fs/promises", "data:application/typescript,"].map((name) => import(name)));
divertConsole();

let fail: ((cause: unknown) => void) | undefined;
addEventListener("error", (event) => (event.preventDefault(), fail?.(event.error)));
addEventListener("unhandledrejection", (event) => (event.preventDefault(), fail?.(event.reason)));

for (let end: ScriptEnd | undefined; ;) {
  const { task } = next<{ script: Script & { task: LocalToolTask } }>({ end }).script;
  const strayFailure = new Promise<never>((_, reject) => (fail = reject));
  end = await Promise.race([perform(task), strayFailure]).then(
    (text): ScriptEnd => ({ value: { text }, notes: [] }),
    (error: unknown) => failed(failureText(error, task.file)),
  );
}

async function perform(task: LocalToolTask): Promise<string> {
  const module: Module = await import(task.file);
  if ("describe" in task) return toJson(task.describe.map((target) => describe(module, target)));
  const { target, arguments: args, workspace } = task.call;
  // Not enumerable, so that a tool which passes its arguments on does not pass this too.
  Object.defineProperty(args, "workspace", { value: workspace });
  return toJson(await findFunction(module, target)(args));
}

/** Integers past 2^53 are `bigint`s, as for the library's host functions. Maps, sets and bytes keep their content. */
function toJson(result: unknown): string {
  const text: string | undefined = JSON.stringify(result, (_key, value: unknown) => {
    if (typeof value === "bigint") return rawJSON(String(value));
    if (value instanceof Map) return objectFrom([...value].map(([key, item]) => [String(key), item]));
    return value instanceof Set || value instanceof Uint8Array ? [...value] : value;
  });
  return text ?? "null";
}

function failed(text: string): ScriptEnd {
  return { error: { type: "Error", message: text, text }, notes: [] };
}

function next<Result>(params: { end?: ScriptEnd }): Result {
  const request = new TextEncoder().encode(JSON.stringify({ method: "sandbox.next", params }));
  if (request.length > PIPE_LIMITS.headerBytes) {
    const limit = `${PIPE_LIMITS.headerBytes / MB} MB`;
    return next({ end: failed(`It ran, but its result is over ${limit}. Write it to a file.`) });
  }
  writeFrame(JAVASCRIPT_ID, request, NO_BYTES);
  const frame = readFrame();
  const header = frame.subarray(PREFIX_BYTES, PREFIX_BYTES + readPrefix(frame).headerBytes);
  return (parseJson(new TextDecoder().decode(header)) as { result: Result }).result;
}

/** The real stdout is the pipe, where stray text would end the worker. So what a tool prints goes in frames. */
function divertConsole(): void {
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
