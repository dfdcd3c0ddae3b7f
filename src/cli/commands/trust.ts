import type { Command } from "commander";
import { isFromProject, placesFor } from "../../config/places.ts";
import { readPlace } from "../../config/read.ts";
import { review } from "../../config/review.ts";
import { isSubjectToTrust, isTrusted, type Reading, revokeTrust, trust } from "../../config/trust.ts";
import { messageOf } from "../../core/errors.ts";
import { count } from "../../core/text.ts";
import { projectFolder } from "../config-flags.ts";
import { confirm, print, tell } from "../terminal.ts";

interface Flags {
  from?: string;
  revoke?: boolean;
  yes?: boolean;
}

export function define(command: Command): void {
  command
    .description("Show what a project's config would run, and let it load until it changes.")
    .argument("[folder]", "the project", ".")
    .option("--from <host>", "include the host's project files, such as .cursor/mcp.json")
    .option("--revoke", "forget that the project's files were trusted")
    .option("-y, --yes", "agree without being asked")
    .action(async (folder: string, flags: Flags) => {
      const cwd = projectFolder(folder);
      const places = (await placesFor({ cwd, from: flags.from }))
        .filter(isFromProject)
        // `--from` loads only the settings of the other files, but trust covers a whole file.
        .map((place) => (place.path.endsWith("package.json") ? place : { ...place, holds: "both" as const }));
      if (flags.revoke) {
        const revoked = places.filter((place) => revokeTrust(place.path));
        tell(`No longer trusted: ${revoked.map((place) => place.path).join(", ") || "nothing was"}.`);
        return;
      }
      const readings = await Promise.all(places.map((place) => readPlace(place).catch(reportBroken)));
      await askAndTrust(
        readings.filter((reading) => reading !== undefined).filter(isSubjectToTrust),
        cwd,
        flags,
      );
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
    // What was shown is what is remembered, even if the file has changed meanwhile.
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
