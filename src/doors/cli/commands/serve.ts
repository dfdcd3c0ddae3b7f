import { once } from "node:events";
import type { Command } from "commander";
import { addConfigFlags, type ConfigFlags } from "../config-flags.ts";
import { interruption, jsonLog, openCodeMode } from "../open.ts";

const SERVING = { watch: true, lazy: false, keepVariables: true };

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Serve `execute_code` to an MCP host on standard input and output, or to a team over HTTP.")
    .option("--http <[host:]port>", "serve Streamable HTTP at /mcp, by default on loopback")
    .action((flags: ConfigFlags & { http?: string }) =>
      flags.http === undefined ? serveStdio(flags) : serveHttp(flags.http, flags),
    );
}

async function serveStdio(flags: ConfigFlags): Promise<void> {
  await using codemode = openCodeMode(flags, { ...SERVING, spares: 1 });
  const interrupted = interruption();
  (await codemode.gateway).executor.onRest = () => void giveMemoryBack();
  await codemode.serveStdio(interrupted);
}

/** V8 shrinks its heap only when it collects, and an idle process gives it no cause to. */
async function giveMemoryBack(): Promise<void> {
  const [v8, vm] = await Promise.all([import("node:v8"), import("node:vm")]);
  v8.setFlagsFromString("--expose-gc");
  const collect: () => void = vm.runInNewContext("gc");
  collect();
}

async function serveHttp(written: string, flags: ConfigFlags): Promise<void> {
  const { parseAddress } = await import("../../http/address.ts");
  const address = parseAddress(written);
  const interrupted = once(interruption(), "abort");
  // A log collector that goes away must not take the gateway with it.
  process.stderr.on("error", () => {});
  await using codemode = openCodeMode(flags, { ...SERVING, spares: 2, gatewayLog: jsonLog });
  const server = await codemode.serveHttp(address);
  await interrupted;
  await server.close();
}
