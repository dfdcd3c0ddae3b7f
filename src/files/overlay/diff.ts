import { isUtf8 } from "node:buffer";
import { readFileSync, readlinkSync } from "node:fs";
import { structuredPatch, type StructuredPatchHunk } from "diff";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Entry } from "../store.ts";
import type { PendingChange } from "./changes.ts";

/** Two long files with little in common would take minutes to compare. */
const MAX_EDITS = 2000;

/** A unified diff with git's headers, which also tell of empty files and modes. Folders have none. */
export function unifiedDiff({ path, ...change }: PendingChange): string {
  const [before, after] = [change.before, change.after].map((entry) =>
    entry?.stats.isDirectory() ? undefined : entry,
  );
  if (!before && !after) return "";
  const [oldName, newName] = [quote(`a/${path}`), quote(`b/${path}`)];
  const [from, to] = [before ? oldName : "/dev/null", after ? newName : "/dev/null"];
  const lines = [`diff --git ${oldName} ${newName}`, ...modeLines(before, after)];
  const [oldText, newText] = [textOf(before), textOf(after)];
  if (oldText === undefined || newText === undefined) lines.push(`Binary files ${from} and ${to} differ`);
  else if (oldText !== newText)
    lines.push(`--- ${ended(from)}`, `+++ ${ended(to)}`, hunksOf(oldText, newText));
  return `${lines.join("\n")}\n`;
}

/** A name with a line break in it could pass for more of the diff. */
export function quote(path: string): string {
  const quoted = JSON.stringify(path);
  return quoted.length === path.length + 2 ? path : quoted;
}

/** `patch` takes a name to end at its first space, unless a tab ends it. */
function ended(name: string): string {
  return name.includes(" ") ? `${name}\t` : name;
}

function modeLines(before: Entry | undefined, after: Entry | undefined): string[] {
  const [oldMode, newMode] = [before, after].map((entry) =>
    entry?.stats.isSymbolicLink() ? "120000" : entry?.stats.mode.toString(8),
  );
  if (!oldMode) return [`new file mode ${newMode}`];
  if (!newMode) return [`deleted file mode ${oldMode}`];
  return oldMode === newMode ? [] : [`old mode ${oldMode}`, `new mode ${newMode}`];
}

/** Nothing for what is not UTF-8 text, or is too large to show. */
function textOf(entry: Entry | undefined): string | undefined {
  if (!entry) return "";
  if (entry.stats.isSymbolicLink()) return readlinkSync(entry.hostPath);
  if (!entry.stats.isFile() || entry.stats.size > FIXED_LIMITS.builtinFileBytes) return undefined;
  const bytes = readFileSync(entry.hostPath);
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

function hunksOf(oldText: string, newText: string): string {
  const patch = structuredPatch("", "", oldText, newText, "", "", { context: 3, maxEditLength: MAX_EDITS });
  return (patch?.hunks ?? [wholeHunk(oldText, newText)])
    .map(({ oldStart, oldLines, newStart, newLines, lines }) =>
      [`@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`, ...lines].join("\n"),
    )
    .join("\n");
}

/** Every old line goes, and every new one comes. */
function wholeHunk(oldText: string, newText: string): StructuredPatchHunk {
  const [removed, added] = [marked("-", oldText), marked("+", newText)];
  const size = (lines: string[]): number => lines.filter((line) => !line.startsWith("\\")).length;
  return {
    oldStart: 1,
    oldLines: size(removed),
    newStart: 1,
    newLines: size(added),
    lines: [...removed, ...added],
  };
}

function marked(mark: string, text: string): string[] {
  const lines = text.split("\n").map((line) => mark + line);
  return lines.at(-1) === mark ? lines.slice(0, -1) : [...lines, "\\ No newline at end of file"];
}

/** An empty range is named by the line before it. */
function range(start: number, size: number): string {
  return `${size === 0 ? start - 1 : start},${size}`;
}
