// `remove`, `enable` and `disable`.
import type { Command } from "commander";
import { EntryFile } from "../../../config/setup/entries.ts";
import { tell } from "../terminal.ts";

const DESCRIPTIONS = {
  remove: "Remove a server or an API from the config.",
  enable: "Switch a server or an API on again.",
  disable: "Switch a server or an API off, and keep its entry.",
};

export function define(command: Command): void {
  const verb = command.name() as keyof typeof DESCRIPTIONS;
  const [isRemoval, isOn] = [verb === "remove", verb === "enable"];
  command
    .description(DESCRIPTIONS[verb])
    .argument("<name>", "its name")
    .option("--config <file>", "edit this file, in place of your own config")
    .action(async (name: string, { config }: { config?: string }) => {
      const path = await EntryFile.edit(config, (file) =>
        isRemoval ? file.remove(name) : file.switch(name, isOn),
      );
      tell(isRemoval ? `Removed "${name}" from ${path}.` : `"${name}" is ${isOn ? "on" : "off"} in ${path}.`);
    });
}
