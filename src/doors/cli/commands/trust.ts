import type { Command } from "commander";
import { isFromProject, placesFor } from "../../../config/places.ts";
import { readPlace } from "../../../config/read.ts";
import { review } from "../../../config/review.ts";
import { isSubjectToTrust, isTrusted, type Reading, trust } from "../../../config/trust.ts";
import { messageOf } from "../../../platform/errors.ts";
import { count } from "../../../platform/text.ts";
import { revokeTrust } from "../../../state/trust.ts";
import { projectFolder } from "../config-flags.ts";
import { confirm, print, tell } from "../terminal.ts";
import { reviewToolChanges } from "../tool-changes.ts";
import { projectScripts, reviewScripts } from "../script-trust.ts";

interface Flags {
  from?: string;
  profile?: string;
  config?: string[];
  revoke?: boolean;
  yes?: boolean;
}

export function define(command: Command): void {
  command
    .description(
      "Show what a project's config would run and how servers' tools have changed, and accept that.",
    )
    .argument("[folder]", "the project", ".")
    .option("--from <host>", "include the host's project files, such as .cursor/mcp.json")
    .option("--profile <host>", "include the tools of the servers that `codemode init` moved out of a host")
    .option("--config <file...>", "review the tools of these files' servers")
    .option("--revoke", "forget that the project's files were trusted")
    .option("-y, --yes", "agree without being asked")
    .action(async (folder: string, flags: Flags) => {
      const cwd = projectFolder(folder);
      const places = (await placesFor({ cwd, from: flags.from }))
        .filter(isFromProject)
        // `--from` loads only the settings of the other files, but trust covers a whole file.
        .map((place) => (place.path.endsWith("package.json") ? place : { ...place, holds: "both" as const }));
      if (flags.revoke) {
        const revoked = [...(await projectScripts({ cwd, from: flags.from })), ...places].filter((place) =>
          revokeTrust(place.path),
        );
        tell(`No longer trusted: ${revoked.map((place) => place.path).join(", ") || "nothing was"}.`);
        return;
      }
      const readings = await Promise.all(places.map((place) => readPlace(place).catch(reportBroken)));
      const subjects = readings.filter((reading) => reading !== undefined).filter(isSubjectToTrust);
      if (!flags.config) await askAndTrust(subjects, cwd, flags);
      if (!flags.config && !process.exitCode) await reviewScripts({ cwd, from: flags.from }, flags.yes);
      // No server of a file that the user has just refused may be started.
      if (!process.exitCode) await reviewToolChanges({ ...flags, project: cwd }, flags.yes);
    });
}

async function askAndTrust(readings: Reading[], cwd: string, { yes }: Flags): Promise<void> {
  const waiting = readings.filter((reading) => !isTrusted(reading));
  if (waiting.length === 0) {
    tell(
      readings.length > 0
        ? "This project's config is trusted already."
        : `There is no config to trust in ${cwd}.`,
    );
    return;
  }
  print(waiting.flatMap(review).join("\n"));
  const files = count(waiting.length, "file");
  if (await confirm(`Trust ${files}? Servers and tools run as you, with your files and variables.`, yes)) {
    // Trust covers the text that was shown, even if the file has changed since.
    for (const reading of waiting) trust(reading);
    tell(`Trusted ${files}. An edit will ask again.`);
  } else {
    tell("Nothing was trusted.");
    process.exitCode = 1;
  }
}

function reportBroken(error: unknown): undefined {
  tell(`codemode: ${messageOf(error)}`);
  process.exitCode = 2;
}
