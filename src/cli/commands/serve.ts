import { once } from "node:events";
import type { Command } from "commander";
import { addConfigFlags, type ConfigFlags } from "../config-flags.ts";
import { interruption, openCodeMode } from "../open.ts";

interface Flags extends ConfigFlags {
  http?: string;
}

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Serve `execute_code` to an MCP host on standard input and output, or to a team over HTTP.")
    .option("--http <[host:]port>", "serve Streamable HTTP at /mcp, by default on loopback")
    .action((flags: Flags) => (flags.http === undefined ? serveStdio(flags) : serveHttp(flags.http, flags)));
}

async function serveStdio(flags: Flags): Promise<void> {
  await using codemode = openCodeMode(flags, { spares: 1, watch: true, lazy: false });
  await codemode.serveStdio(interruption());
}

async function serveHttp(written: string, flags: Flags): Promise<void> {
  const { parseAddress } = await import("../../server/http/address.ts");
  const { jsonLog } = await import("../json-log.ts");
  const address = parseAddress(written);
  const interrupted = once(interruption(), "abort");
  // A log collector that goes away must not take the gateway with it.
  process.stderr.on("error", () => {});
  await using codemode = openCodeMode(flags, { spares: 2, watch: true, lazy: false, gatewayLog: jsonLog });
  const server = await codemode.serveHttp(address);
  await interrupted;
  await server.close();
}
