import type { Command } from "commander";
import { addConfigFlags, type ConfigFlags } from "../config-flags.ts";
import { interruption, openCodeMode } from "../open.ts";

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Serve `execute_code` to an MCP host, on standard input and output.")
    .action(async (flags: ConfigFlags) => {
      await using codemode = openCodeMode(flags, { spares: 1, watch: true, lazy: false });
      await codemode.serveStdio(interruption());
    });
}
