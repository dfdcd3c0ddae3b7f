import type { JsonObject } from "../../../platform/json.ts";
import { count } from "../../../platform/text.ts";
import { parentOf } from "../guest-paths.ts";
import { type PendingChange, pendingChanges } from "./changes.ts";
import { quote, unifiedDiff } from "./diff.ts";
import { Layers } from "./layers.ts";

/** An overlay's changes as a patch. Summaries, empty folders and conflicts are listed above it, after "#". */
export function reportText(layers: Layers, changes: PendingChange[]): string {
  const { summary = "", changedFiles = [] } = layers.summary ?? {};
  const parents = new Set(changes.map(({ path }) => parentOf(path)));
  const notes = [
    `${count(changes.length, "change")} to ${quote(layers.root)}`,
    ...(summary ? `Summary: ${summary}`.split(/\r?\n/) : []),
    ...(changedFiles.length > 0
      ? [`Files that the script named: ${changedFiles.map(quote).join(", ")}`]
      : []),
    ...changes
      .filter((change) => isFolder(change) && !parents.has(change.path))
      .map(({ path, kind }) => `Folder ${kind}: ${quote(path)}`),
    ...changes
      .filter(({ conflict }) => conflict)
      .map(
        ({ path }) => `Conflict: ${quote(path)} has changed in the real folder since, and will be refused`,
      ),
  ];
  return notes.map((note) => `# ${note}\n`).join("") + changes.map(unifiedDiff).join("");
}

export function reportData(layers: Layers, changes: PendingChange[]): JsonObject {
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

export function changeData(change: PendingChange): JsonObject {
  return { path: change.path, kind: change.kind, isFolder: isFolder(change) };
}

/** For a user who looks in the wrong place: the folders that do have changes waiting. */
export function otherOverlays(): string[] {
  return Layers.all()
    .filter((layers) => pendingChanges(layers).length > 0)
    .map(({ root, caller }) =>
      caller === undefined ? root : `${root} (--caller ${JSON.stringify(caller)})`,
    );
}

function isFolder({ before, after }: PendingChange): boolean {
  return (after ?? before)?.stats.isDirectory() === true;
}
