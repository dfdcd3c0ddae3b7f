import { join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { loadConfig } from "../../../config/load.ts";
import { count, printable } from "../../../platform/text.ts";
import { spelledOut } from "../../../platform/unseen.ts";
import { type PendingChange, pendingChanges } from "../../../services/files/overlay/changes.ts";
import { quote, unifiedDiff } from "../../../services/files/overlay/diff.ts";
import { Layers } from "../../../services/files/overlay/layers.ts";
import { whenUnlocked } from "../../../services/files/overlay/locks.ts";
import { accept, discard } from "../../../services/files/overlay/review.ts";
import { addConfigFlags, type CommonFlags, configOptions } from "../config-flags.ts";
import { printJson, tell } from "../terminal.ts";
import type { JsonObject } from "../../../platform/json.ts";
import { parentOf } from "../../../services/files/guest-paths.ts";

const LOCK_WAIT_MS = 10_000;

interface Flags extends CommonFlags {
  accept?: boolean;
  discard?: boolean;
}

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Show, accept or discard what scripts wrote to overlay mounts.")
    .argument("[folders...]", "the real folders, by default those of the config's overlay mounts")
    .addOption(new Option("--accept", "apply the changes to the real folder").conflicts("discard"))
    .option("--discard", "drop the changes")
    .option("--caller <name>", "take the changes of this caller of a team gateway")
    .option("--json", "print the changes as JSON")
    .action(async (given: string[], flags: Flags) => {
      const folders = given.length > 0 ? given.map((folder) => resolve(folder)) : await overlayMounts(flags);
      const overlays = [...new Set(folders)].map((folder) => new Layers(folder, flags.caller));
      const total = flags.accept || flags.discard ? await settle(overlays, flags) : show(overlays, flags);
      if (total === 0) tellOfNone();
    });
}

async function overlayMounts(flags: Flags): Promise<string[]> {
  const { settings, problems } = await loadConfig({ ...configOptions(flags), withoutHttpSecrets: true });
  for (const { message, server } of problems) if (!server) tell(message);
  return settings.mounts.filter(({ mode }) => mode === "overlay").map(({ path }) => path);
}

/** Gives the number of changes. */
function show(overlays: Layers[], { json }: Flags): number {
  const found = overlays
    .map((layers) => ({ layers, changes: pendingChanges(layers) }))
    .filter(({ layers, changes }) => changes.length > 0 || layers.summary);
  if (json) {
    printJson({ overlays: found.map(({ layers, changes }) => reportData(layers, changes)) });
  } else {
    const text = found.map(({ layers, changes }) => reportText(layers, changes)).join("");
    // CRLF is harmless in a terminal, and the patch of a file with such line ends needs it.
    const shown = process.stdout.isTTY ? spelledOut : printable;
    process.stdout.write(text.split("\r\n").map(shown).join("\r\n"));
  }
  return found.flatMap(({ changes }) => changes).length;
}

/** Gives the number of changes, refused ones included. */
async function settle(overlays: Layers[], flags: Flags): Promise<number> {
  const [decide, verb] = flags.accept ? [accept, "Applied"] : [discard, "Discarded"];
  let total = 0;
  const outcomes = [];
  for (const layers of overlays) {
    const { done, refused } = await whenUnlocked(() => decide(layers), Date.now() + LOCK_WAIT_MS);
    if (done.length > 0) tell(`${verb} ${count(done.length, "change")} to ${layers.root}.`);
    for (const { path, reason } of refused) tell(`Refused ${quote(join(layers.root, path))}: ${reason}.`);
    total += done.length + refused.length;
    outcomes.push({ folder: layers.root, done: done.map(changeData), refused });
  }
  if (flags.json) printJson({ overlays: outcomes });
  if (outcomes.some(({ refused }) => refused.length > 0)) {
    tell("What was refused stays in the overlay: `codemode changes` shows it, and --discard drops it.");
    process.exitCode = 1;
  }
  return total;
}

/** For a user who looks in the wrong place, it names the folders that do have changes waiting. */
function tellOfNone(): void {
  tell("No changes are waiting.");
  const others = Layers.all()
    .filter((layers) => pendingChanges(layers).length > 0)
    .map(({ root, caller }) =>
      caller === undefined ? root : `${root} (--caller ${JSON.stringify(caller)})`,
    );
  if (others.length > 0) tell(["`codemode changes FOLDER` shows those to:", ...others].join("\n  "));
}

/** An overlay's changes as a patch. Summaries, empty folders and conflicts are listed above it, after "#". */
function reportText(layers: Layers, changes: PendingChange[]): string {
  const { summary = "", changedFiles = [] } = layers.summary ?? {};
  const parents = new Set(changes.map(({ path }) => parentOf(path)));
  const notes = [
    `${count(changes.length, "change")} to ${quote(layers.root)}`,
    ...(summary ? `Summary: ${summary}`.split(/\r?\n/) : []),
    ...(changedFiles.length > 0
      ? [`Files that the script named: ${changedFiles.map(quote).join(", ")}`]
      : []),
    ...changes
      .filter((change) => change.isFolder && !parents.has(change.path))
      .map(({ path, kind }) => `Folder ${kind}: ${quote(path)}`),
    ...changes
      .filter(({ conflict }) => conflict)
      .map(
        ({ path }) => `Conflict: ${quote(path)} has changed in the real folder since, and will be refused`,
      ),
  ];
  return notes.map((note) => `# ${note}\n`).join("") + changes.map(unifiedDiff).join("");
}

function reportData(layers: Layers, changes: PendingChange[]): JsonObject {
  return {
    folder: layers.root,
    summary: layers.summary?.summary ?? null,
    changedFiles: layers.summary?.changedFiles ?? [],
    changes: changes.map((change) => ({
      ...changeData(change),
      conflict: change.conflict,
      diff: unifiedDiff(change),
    })),
  };
}

function changeData({ path, kind, isFolder }: PendingChange): JsonObject {
  return { path, kind, isFolder };
}
