import type { Command } from "commander";
import { addConfigFlags, type CommonFlags } from "../config-flags.ts";
import { print, printJson, tell } from "../terminal.ts";
import { loadNamed, wordsIn } from "../../../catalog/typecheck/named-sources.ts";
import { interruption, openCodeMode } from "../open.ts";
import { readScript } from "../script-source.ts";

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Check a script's names, arguments and types, and run none of it.")
    .argument("[file]", "the script, or - for standard input")
    .option("-c, --code <code>", "the script itself")
    .option("--json", "print the findings as JSON")
    .action(async (file: string | undefined, flags: CommonFlags & { code?: string }) => {
      const code = await readScript(file, flags.code);
      await using codemode = openCodeMode(flags);
      // Load the servers that the script names first, because the checks skip a server whose tools are not listed yet.
      await loadNamed((await codemode.gateway).registry, wordsIn(code));
      const { error, notes } = await codemode.execute(code, {
        checkOnly: true,
        typeCheck: true,
        signal: interruption(),
      });
      // These two are findings. Any other error kept the script from being checked.
      if (error && !["script", "validation"].includes(error.code)) throw error;
      const problems = error?.details.problems ?? [];
      if (flags.json) printJson({ ok: !error, error: error?.traceback ?? null, problems, warnings: notes });
      else {
        for (const text of [error?.traceback ?? [], notes].flat()) print(text);
        if (!error) tell("No errors.");
      }
      process.exitCode = error ? 1 : 0;
    });
}
