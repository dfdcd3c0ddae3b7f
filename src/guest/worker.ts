// The process of one task of a JavaScript tool. It ends a run as a sandbox does, and is then killed.
import { JAVASCRIPT_ID, NO_BYTES, PREFIX_BYTES, readPrefix } from "../core/frames.ts";
import { MB, PIPE_LIMITS } from "../core/limits.ts";
import type { Script, ScriptEnd, WorkerTask } from "../core/sandbox.ts";
import { readFrame, writeFrame } from "./stdio.ts";
import { divertConsole, withPipe } from "./worker/console.ts";
import { describe, findFunction, type Module } from "./worker/exports.ts";
import { fromJson, toJson } from "./worker/json.ts";
import { failureText } from "./worker/failure.ts";

// While this is a spare, have Deno load what most tools need: its Node layer and its TypeScript parser.
await Promise.all(["node:fs/promises", "data:application/typescript,"].map((name) => import(name)));
divertConsole();

const { script }: { script: Script & { task: WorkerTask } } = next({});
const strayFailure = new Promise<never>((_, reject) => {
  const fail = (event: Event, cause: unknown): void => (event.preventDefault(), reject(cause));
  addEventListener("error", (event) => fail(event, event.error));
  addEventListener("unhandledrejection", (event) => fail(event, event.reason));
});
const end = await Promise.race([perform(script.task), strayFailure]).then(
  (text): ScriptEnd => ({ value: { text }, notes: [] }),
  (error: unknown) => failed(failureText(error, script.task.file)),
);
next({ end });

async function perform(task: WorkerTask): Promise<string> {
  const module: Module = await import(task.file);
  if ("describe" in task) return toJson(task.describe.map((target) => describe(module, target)));
  const { target, arguments: args, workspace } = task.call;
  // Not enumerable, so that a tool which passes its arguments on does not pass this too.
  Object.defineProperty(args, "workspace", { value: workspace });
  return toJson(await findFunction(module, target)(args));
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
  withPipe(() => writeFrame(JAVASCRIPT_ID, request, NO_BYTES));
  const frame = readFrame();
  const header = frame.subarray(PREFIX_BYTES, PREFIX_BYTES + readPrefix(frame).headerBytes);
  return (fromJson(new TextDecoder().decode(header)) as { result: Result }).result;
}
