import type { Command } from "commander";
import { terminalAsker } from "../ask-user.ts";
import { addConfigFlags, type ConfigFlags } from "../config-flags.ts";
import { ExecutionView, jsonOf } from "../execution-view.ts";
import { interruption, openCodeMode } from "../open.ts";
import { readScript } from "../script-source.ts";
import { printJson } from "../terminal.ts";

interface Flags extends ConfigFlags {
  code?: string;
  json?: boolean;
  yes?: boolean;
}

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Run one Python script against your servers.")
    .argument("[file]", "the script, or - for standard input")
    .option("-c, --code <code>", "the script itself")
    .option("--json", "print the outcome as JSON")
    .option("-y, --yes", "approve every call that the policy asks about")
    .action(run);
}

async function run(file: string | undefined, flags: Flags): Promise<void> {
  const code = await readScript(file, flags.code);
  const view = new ExecutionView(flags.json);
  await using codemode = openCodeMode(flags);
  const execution = await codemode.execute(code, {
    ...view.listeners,
    signal: interruption(),
    ask: terminalAsker(flags.yes),
  });
  process.exitCode = execution.error ? (execution.error.code === "usage" ? 2 : 1) : 0;
  if (flags.json) printJson(jsonOf(execution));
  else view.show(execution);
}
