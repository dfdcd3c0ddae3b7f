import { once } from "node:events";
import { type Command, InvalidArgumentError } from "commander";
import { openBrowser } from "../../../sources/auth/browser.ts";
import { addConfigFlags, type ConfigFlags } from "../config-flags.ts";
import { interruption, openCodeMode } from "../open.ts";
import { Stores } from "../stores.ts";
import { print, tell } from "../terminal.ts";

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Open a web page with your waiting approvals, runs, tools and accounts.")
    .option("--port <number>", "the port on 127.0.0.1; by default any free one", portOf)
    .option("--no-browser", "only print the link")
    .action(async (flags: ConfigFlags & { port?: number; browser: boolean }) => {
      const interrupted = once(interruption(), "abort");
      const { serveConsole } = await import("../../console/server.ts");
      await using codemode = openCodeMode(flags, { watch: true });
      const gateway = await codemode.gateway;
      await using stores = new Stores(gateway.config, true);
      let links = 0;
      using _console = await serveConsole(gateway, stores.all, flags.port ?? 0, (link) => {
        tell(
          links++ === 0
            ? "This link signs one browser in. Press Ctrl+C to close the console."
            : "For another browser:",
        );
        print(link);
        if (links === 1 && flags.browser) openBrowser(new URL(link));
      });
      await interrupted;
    });
}

function portOf(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError("A port is a number from 0 to 65535.");
}
