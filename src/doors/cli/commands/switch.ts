// Both `enable` and `disable`.
import type { Command } from "commander";
import { EntryFile } from "../../../config/setup/entries.ts";
import { tell } from "../terminal.ts";

export function define(command: Command): void {
  const isOn = command.name() === "enable";
  command
    .description(
      isOn ? "Switch a server or an API on again." : "Switch a server or an API off, and keep its entry.",
    )
    .argument("<name>", "its name")
    .option("--config <file>", "edit this file, in place of your own config")
    .action(async (name: string, { config }: { config?: string }) => {
      const path = await EntryFile.edit(config, (file) => file.switch(name, isOn));
      tell(`"${name}" is ${isOn ? "on" : "off"} in ${path}.`);
    });
}
