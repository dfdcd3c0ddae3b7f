import type { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Gateway } from "../../gateway/gateway.ts";
import { createServer, offered, type Told } from "./mcp.ts";
import { stdioTransport } from "./stdio-transport.ts";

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
      const now = offered(gateway, caller);
      if (now.tools !== told.tools) server?.sendToolListChanged().catch(() => {});
      if (now.prompts !== told.prompts) server?.sendPromptListChanged().catch(() => {});
      Object.assign(told, now);
    }, CHANGE_DELAY_MS).unref();
  };
  gateway.listeners.add(announce);

  const connection = serveStdio(
    ({ era }) => (server = createServer(gateway, caller, { era, isSoleHost: true, told })),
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
