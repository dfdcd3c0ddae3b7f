import type { Command } from "commander";
import { terminalAsker } from "../ask-user.ts";
import { addConfigFlags, type CommonFlags } from "../config-flags.ts";
import { ExecutionPrinter, jsonOf } from "../execution-printer.ts";
import { interruption, openCodeMode } from "../open.ts";
import { print, printJson, tell } from "../terminal.ts";

export function define(command: Command): void {
  addConfigFlags(command)
    .description('Have the model of the "llm" setting write a script for a task, and run it.')
    .argument("<task...>", "what to do, in words")
    .option("-y, --yes", "write without asking")
    .option("--dry-run", "print the checked script, and run nothing")
    .option("--json", "print the script and its outcome as JSON")
    .action(async (words: string[], flags: CommonFlags) => {
      const printer = new ExecutionPrinter(flags.json);
      await using codemode = openCodeMode(flags);
      const asked = await codemode.ask(words.join(" "), {
        ...printer.listeners,
        yes: flags.yes,
        dryRun: flags.dryRun,
        signal: interruption(),
        ask: terminalAsker(flags.yes),
        onScript: (script) => tell(`${script.replaceAll(/^/gm, "  | ")}\n`),
        onRetry: ({ error }, attempt) => tell(`Attempt ${attempt} failed: ${error?.message}\n`),
      });
      process.exitCode = asked.error ? 1 : 0;
      if (flags.json) printJson({ script: asked.script, attempts: asked.attempts, ...jsonOf(asked) });
      else if (flags.dryRun && !asked.error) print(asked.script);
      else printer.show(asked);
    });
}
