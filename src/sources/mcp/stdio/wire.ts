import { type ChildProcess, spawn } from "node:child_process";
import { createRequire } from "node:module";
import { batchFurtherWrites } from "../../../platform/batch-writes.ts";
import type { StdioTransport } from "../../../core/config.ts";
import { attempt } from "../../../platform/errors.ts";
import { stringifyJson } from "../../../platform/json.ts";
import { endWithGateway } from "../../../platform/reaper.ts";
import { DeliveryError, notRun } from "../../delivery-error.ts";
import type { Wire, WireEvents, WireRules } from "../wire.ts";
import { LineReader, parseMessage, replyIdOf } from "../lines.ts";
import { explainSpawnFailure, programOf, spawnOptions } from "./launch.ts";
import { endTree } from "./process-tree.ts";

/** More of stderr is kept than is shown, so that the cut does not split a secret before it is masked. */
const KEPT_CHARS = 16_384;
/** How long output may trail a server's exit. A grandchild can hold the pipes open for ever. */
const DRAIN_MS = 200;
/** A program has finished, or was asked to stop. One that runs another, such as npx, exits with 128 plus the signal. */
const ORDERLY_ENDS = [0, "SIGHUP", "SIGINT", "SIGTERM", 129, 130, 143];

/** Starts a server and speaks with it over its stdin and stdout. */
export function openStdio(transport: StdioTransport, { maxBytes, env }: WireRules, events: WireEvents): Wire {
  const child = start(transport, env);
  const forget = endWithGateway(child);

  let noise = "";
  let indented: string | undefined;
  const keep = (text: string): void => void (noise = (noise + text).slice(-KEPT_CHARS));
  const lines = new LineReader(maxBytes, {
    onOversized: events.onOversized,
    onLine(line) {
      if (indented === undefined && line.trimEnd() !== "{") return receive(line);
      // Some servers spread a message over several lines. Any line at the left margin ends it.
      const isLast = indented !== undefined && (/^\S/.test(line) || indented.length > maxBytes());
      const text = (indented ?? "") + line;
      indented = isLast ? undefined : text;
      if (isLast) receive(line.startsWith("}") ? text : line);
    },
  });

  function receive(line: string): void {
    try {
      // Servers print banners and logs among their messages, at times with no line break between.
      const message =
        attempt(() => parseMessage(line)) ??
        parseMessage(/\{\s*"(?:jsonrpc|id|result)".*/s.exec(line)?.[0] ?? line);
      events.onMessage(message);
    } catch (error) {
      const id = isReply(line) ? replyIdOf(line) : undefined;
      if (id === undefined) keep(`${line}\n`);
      else events.onMalformed(id, error);
    }
  }

  let ending: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (ending ??= endTree(child, process.platform).then(() => {
      forget();
      child.stdout?.destroy();
      child.stderr?.destroy();
    }));
  const end = (reason: string): void => {
    lines.flush();
    events.onEnd(reason);
    void close();
  };
  const endAfterDrain = (): void => void setTimeout(() => end(exitOf(child)), DRAIN_MS).unref();

  child.stdin?.on("error", endAfterDrain);
  child.stdout?.on("data", (chunk: Buffer) => lines.push(chunk)).on("end", endAfterDrain);
  child.stderr?.setEncoding("utf8").on("data", keep);
  child.on("error", (error) => end(`could not start: ${explainSpawnFailure(error, transport, process)}`));
  child.on("exit", endAfterDrain).on("close", () => end(exitOf(child)));

  return {
    isStreamableHttp: false,
    send: (message) =>
      new Promise((resolve, reject) => {
        child.stdin?.write(`${stringifyJson(message)}\n`, (error) => {
          // If the pipe breaks during the handshake, wait for the exit, whose code explains more.
          if (!error || message.method === "initialize") return resolve();
          const fault = { mayHaveRun: false, isLost: true };
          reject(new DeliveryError("has closed its input", fault, { cause: error }));
        });
        if (child.stdin) batchFurtherWrites(child.stdin);
      }),
    lastWords: () => noise,
    hasEndedInOrder: () => ORDERLY_ENDS.includes(child.signalCode ?? child.exitCode ?? ""),
    close,
  };
}

/** Judges a line that does not parse. The first of these keys decides, since a result's data may have a "method". */
function isReply(line: string): boolean {
  const first = /"(method|params|result|error)"/.exec(line)?.[1];
  return /"jsonrpc"|"result"/.test(line) && first !== "method" && first !== "params";
}

function start(transport: StdioTransport, env: NodeJS.ProcessEnv): ChildProcess {
  // Windows needs cross-spawn to find `npx.cmd` and to quote for it. Other systems skip the time to load it.
  const run: typeof spawn =
    process.platform === "win32" ? createRequire(import.meta.url)("cross-spawn") : spawn;
  const system = { platform: process.platform, env };
  try {
    return run(programOf(transport, system), transport.args, spawnOptions(transport, system));
  } catch (error) {
    throw notRun(`could not start: ${explainSpawnFailure(error, transport, process)}`, error);
  }
}

function exitOf({ exitCode, signalCode }: ChildProcess): string {
  if (signalCode !== null) return `was ended by ${signalCode}`;
  return exitCode === null ? "closed its pipes" : `exited with code ${exitCode}`;
}
