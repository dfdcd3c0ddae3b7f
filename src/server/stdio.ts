import type { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Gateway } from "../gateway.ts";
import { createServer } from "./mcp.ts";

/** Upstreams that come up together make one notification. */
const CHANGE_DELAY_MS = 200;

/** Serves one host on stdin and stdout, until it hangs up or `signal` aborts. */
export async function serveOverStdio(gateway: Gateway, signal?: AbortSignal): Promise<void> {
  let server: Server | undefined;
  let timer: NodeJS.Timeout | undefined;
  const announce = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      server?.sendToolListChanged().catch(() => {});
      server?.sendPromptListChanged().catch(() => {});
    }, CHANGE_DELAY_MS).unref();
  };
  gateway.listeners.add(announce);

  const caller = gateway.executor.caller();
  const connection = serveStdio(
    ({ era }) => (server = createServer(gateway, caller, { era, isSoleHost: true })),
    {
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
  await connection.close();
}
