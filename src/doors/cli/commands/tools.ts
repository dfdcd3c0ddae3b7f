import type { Command } from "commander";
import { addConfigFlags, type CommonFlags } from "../config-flags.ts";
import { openCodeMode } from "../open.ts";
import { print, printJson, tell } from "../terminal.ts";

export function define(command: Command): void {
  addConfigFlags(command)
    .description("List the tools that scripts can call, or search them.")
    .argument("[query...]", "words to search for")
    .option("--json", "print JSON, with the schemas")
    .action(async (words: string[], flags: CommonFlags) => {
      // The problems come with the list, so the log would only repeat them.
      await using codemode = openCodeMode(flags, { gatewayLog: undefined });
      const { tools, problems } = await codemode.tools(words.join(" ") || undefined);
      if (flags.json) printJson(tools);
      else if (tools.length > 0)
        print(tools.map(({ signature, summary }) => `${signature}\n    ${summary}`.trimEnd()).join("\n"));
      else if (words.length > 0) tell("No tool matches. Without a query, all are listed.");
      for (const problem of problems) tell(problem);
    });
}
