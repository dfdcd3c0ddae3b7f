import type { Command } from "commander";
import { loadConfig } from "../../../config/load.ts";
import { addConfigFlags, type ConfigFlags, configOptions } from "../config-flags.ts";
import { tell } from "../terminal.ts";

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Forget the login to a server.")
    .argument("<server>", "the server's name in the config")
    .action(async (server: string, flags: ConfigFlags) => {
      const { logout } = await import("../../../sources/login.ts");
      const hadLogin = await logout(await loadConfig(configOptions(flags)), server);
      tell(hadLogin ? `Logged out of "${server}".` : `There was no login to "${server}".`);
    });
}
