// `login` and `logout`.
import type { Command } from "commander";
import { loadConfig } from "../../../config/load.ts";
import { count } from "../../../platform/text.ts";
import { openBrowser } from "../../../sources/auth/browser.ts";
import { addConfigFlags, type ConfigFlags, configOptions } from "../config-flags.ts";
import { prompt, tell } from "../terminal.ts";

export function define(command: Command): void {
  addConfigFlags(command).argument("<server>", "the server's name in the config");
  if (command.name() === "logout") command.description("Forget the login to a server.").action(logOut);
  else
    command
      .description("Log in to a server that uses OAuth.")
      .option("--no-browser", "only print the address to open")
      .action(logIn);
}

async function logIn(server: string, flags: ConfigFlags & { browser: boolean }): Promise<void> {
  const { login } = await import("../../../sources/login.ts");
  const tools = await login(await loadConfig(configOptions(flags)), server, (url, signal) => {
    tell(`Log in to "${server}" at:\n\n  ${url.href}\n`);
    tell("A browser on another machine ends at a page that does not load.");
    if (flags.browser) openBrowser(url);
    return prompt("In that case, paste that page's address here:", signal);
  });
  tell(`\nLogged in to "${server}", which offers ${count(tools, "tool")}.`);
}

async function logOut(server: string, flags: ConfigFlags): Promise<void> {
  const { logout } = await import("../../../sources/login.ts");
  const hadLogin = await logout(await loadConfig(configOptions(flags)), server);
  tell(hadLogin ? `Logged out of "${server}".` : `There was no login to "${server}".`);
}
