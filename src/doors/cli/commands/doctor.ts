import type { Command } from "commander";
import { doubtsAbout, movedHosts } from "../../../config/hosts/doubts.ts";
import { HOSTS } from "../../../config/hosts/table.ts";
import { leftoverWarnings } from "../../callers/warnings.ts";
import { checkupText, examine } from "../checkup.ts";
import { addConfigFlags, type CommonFlags, projectFolder } from "../config-flags.ts";
import { openCodeMode } from "../open.ts";
import { canPrompt, print, printJson, tell } from "../terminal.ts";

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Start every server and a sandbox, and report what works and what does not.")
    .option("--json", "print JSON")
    .action(async (flags: CommonFlags) => {
      if (canPrompt()) tell("Starting the servers and a sandbox...");
      // The report has the problems, so they are not logged as well.
      await using codemode = openCodeMode(flags, { gatewayLog: undefined });
      const checkup = await examine(codemode);
      const { config, store } = await codemode.gateway;
      // A store that cannot be read is among the problems already.
      const leftovers = await leftoverWarnings(config, store).catch(() => new Map<string, string>());
      checkup.warnings.push(...leftovers.values());
      // Someone whose host misbehaves after init may not know of --profile.
      if (!flags.config && !flags.from && !flags.profile) {
        const cwd = projectFolder(flags.project);
        const hosts = movedHosts(cwd);
        const doubts = await doubtsAbout(
          hosts.flatMap(({ places }) => places),
          cwd,
        );
        checkup.problems = [...new Set([...checkup.problems, ...doubts])];
        for (const { host, places } of hosts) {
          if (places.every((place) => checkup.files.some(({ path }) => path === place.path))) continue;
          const cure = `To check them: codemode doctor --profile ${host}`;
          checkup.warnings.push(
            `The servers that init moved out of ${HOSTS[host].title} were not tried. ${cure}`,
          );
        }
      }
      if (flags.json) printJson(checkup);
      else print(checkupText(checkup));
      if (checkup.problems.length > 0) process.exitCode = 1;
    });
}
