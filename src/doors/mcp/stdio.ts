import { PassThrough } from "node:stream";
import { ProtocolErrorCode, type Server } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import type { Gateway } from "../../gateway/gateway.ts";
import { LocalBrowser } from "./browser.ts";
import { withExactArguments } from "./exact-arguments.ts";
import { createServer, offered, type Told } from "./mcp.ts";
import { limitError } from "../../core/errors.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import { isObject, jsonIn, type JsonObject } from "../../platform/json.ts";
import { LineReader } from "../../sources/mcp/lines.ts";

/** Upstreams that come up together make one notification. */
const CHANGE_DELAY_MS = 200;

/** Serves one host on stdin and stdout, until it hangs up or `signal` aborts. */
export async function serveOverStdio(gateway: Gateway, signal?: AbortSignal): Promise<void> {
  let server: Server | undefined;
  const caller = gateway.executor.caller();
  /** The lists as the host last heard of them. A new list throws away a model's cached prompt. */
  const told: Told = { prompts: "[]" };
  let timer: NodeJS.Timeout | undefined;
  const announce = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const now = offered(gateway, caller, told.showsApps);
      if (now.tools !== told.tools) server?.sendToolListChanged().catch(() => {});
      if (now.prompts !== told.prompts) server?.sendPromptListChanged().catch(() => {});
      Object.assign(told, now);
    }, CHANGE_DELAY_MS).unref();
  };
  gateway.listeners.add(announce);

  await using browser = new LocalBrowser(gateway);
  const connection = serveStdio(
    ({ era }) => (server = createServer(gateway, caller, { era, isSoleHost: true, told, browser })),
    {
      transport: stdioTransport(gateway),
      onerror: (error) => gateway.log("debug", error.message),
    },
  );
  await new Promise((resolve) => {
    // The transport pauses stdin when it gives up on the connection.
    process.stdin.once("end", resolve).once("close", resolve).once("pause", resolve);
    signal?.addEventListener("abort", resolve);
    if (signal?.aborted) resolve(undefined);
  });
  gateway.listeners.delete(announce);
  // Closing the connection would cancel its runs, as if the host had asked for that.
  gateway.executor.interrupt();
  await connection.close();
}

/**
 * The SDK's transport ends the connection, and so every run, at a message of more than 10 MB. Here it is handed only
 * the lines that fit, and a longer one fails alone.
 */
function stdioTransport(gateway: Gateway): StdioServerTransport {
  const fitting = new PassThrough();
  const transport = new StdioServerTransport(fitting, process.stdout, { maxBufferSize: Infinity });
  const maxMb = (): number => Math.max(gateway.settings.maxBodySize, FIXED_LIMITS.stdioMessageMb);

  const refuse = ({ id, method }: JsonObject): void => {
    const what = `The message is larger than ${maxMb()} MB. Put its data in a file`;
    const { message } = limitError("maxBodySize", what);
    gateway.log("warning", message);
    if (typeof id !== "string" && typeof id !== "number") return;
    const failure = {
      jsonrpc: "2.0",
      id,
      error: { code: ProtocolErrorCode.InvalidRequest, message },
    } as const;
    // With no method, it was the host's answer to a request of ours, which then fails in its place.
    if (method === undefined) transport.onmessage?.(failure);
    else transport.send(failure).catch(() => {});
  };
  const lines = new LineReader(() => maxMb() * MB, {
    onLine: (line) => fitting.write(`${withExactArguments(line)}\n`),
    onDropped: (start, end) => refuse(envelopeOf(start, end)),
  });

  const read = (chunk: Buffer): void => lines.push(chunk);
  process.stdin.on("data", read).on("error", (error) => transport.onerror?.(error));
  // The transport pauses its input when it closes.
  fitting.once("pause", () => process.stdin.off("data", read).pause());
  return transport;
}

/** A message holds one nested object. Its other members stand before or after that, near the ends of the line. */
function envelopeOf(start: string, end: string): JsonObject {
  const envelope = jsonIn(`${/^\s*\{[^{]*/.exec(start)?.[0]}null${/[^}]*\}\s*$/.exec(end)?.[0]}`);
  return isObject(envelope) ? envelope : {};
}
