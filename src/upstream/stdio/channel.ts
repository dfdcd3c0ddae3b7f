import { type ChildProcess, spawn } from "node:child_process";
import { createRequire } from "node:module";
import { batchFurtherWrites } from "../../core/batch-writes.ts";
import type { StdioTransport } from "../../core/config.ts";
import { type Json, parseJson, stringifyJson } from "../../core/json.ts";
import { type Channel, ChannelError, type ChannelEvents } from "../channel.ts";
import { LineReader } from "../lines.ts";
import { explainSpawnFailure, spawnOptions } from "./launch.ts";
import { adopt, endTree } from "./process-tree.ts";

/** More of stderr is kept than shown, so that a secret is whole when it is masked. */
const KEPT_CHARS = 16_384;
const SHOWN_CHARS = 1500;
/** How long output may trail a server's exit. A grandchild can hold the pipes open for ever. */
const DRAIN_MS = 200;

export interface StdioOptions {
  maxBytes: number;
  mask: (text: string) => string;
}

/** Starts a server and speaks with it over its stdin and stdout. */
export function openStdio(transport: StdioTransport, options: StdioOptions, events: ChannelEvents): Channel {
  const { maxBytes, mask } = options;
  const child = start(transport);
  adopt(child, process.platform);

  let noise = "";
  const keep = (text: string): void => void (noise = (noise + text).slice(-KEPT_CHARS));
  const lines = new LineReader(maxBytes, {
    onOversized: (id) => events.onOversized(id),
    onLine(line) {
      const message = messageIn(line);
      if (message === undefined) keep(`${line}\n`);
      else events.onMessage(message);
    },
  });

  let ending: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (ending ??= endTree(child, process.platform).then(() => {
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
          // During the handshake the exit, which follows, says more than the broken pipe.
          if (!error || message.method === "initialize") resolve();
          else reject(new ChannelError("has closed its input", { mayHaveRun: false, isLost: true }));
        });
        if (child.stdin) batchFurtherWrites(child.stdin);
      }),
    lastWords: () => mask(noise).trim().slice(-SHOWN_CHARS),
    close,
  };
}

function start(transport: StdioTransport): ChildProcess {
  // cross-spawn finds and quotes for `npx.cmd` and its like. Elsewhere it would only add to the start-up time.
  const run: typeof spawn =
    process.platform === "win32" ? createRequire(import.meta.url)("cross-spawn") : spawn;
  try {
    return run(transport.command, transport.args, spawnOptions(transport, process));
  } catch (error) {
    const reason = explainSpawnFailure(error, transport, process);
    throw new ChannelError(`could not start: ${reason}`, { mayHaveRun: false });
  }
}

/** Servers print banners and logs among their messages, at times with no line break between. */
function messageIn(line: string): Json | undefined {
  for (const start of [0, line.search(/\{\s*"(?:jsonrpc|id|result)"/)]) {
    try {
      if (start !== -1) return parseJson(line.slice(start));
    } catch {
      continue;
    }
  }
  return undefined;
}

function exitOf({ exitCode, signalCode }: ChildProcess): string {
  if (signalCode !== null) return `was ended by ${signalCode}`;
  return exitCode === null ? "closed its pipes" : `exited with code ${exitCode}`;
}
