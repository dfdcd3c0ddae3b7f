import type { Command } from "commander";
import { EntryFile } from "../../../config/setup/entries.ts";
import { tell } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("Remove a server or an API from the config.")
    .argument("<name>", "its name")
    .option("--config <file>", "edit this file, in place of your own config")
    .action(async (name: string, { config }: { config?: string }) => {
      const path = await EntryFile.edit(config, (file) => file.remove(name));
      tell(`Removed "${name}" from ${path}.`);
    });
}
