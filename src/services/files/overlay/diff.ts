import { isUtf8 } from "node:buffer";
import { readFileSync, readlinkSync } from "node:fs";
import { formatPatch, OMIT_HEADERS, structuredPatch, type StructuredPatch } from "diff";
import { FIXED_LIMITS } from "../../../core/limits.ts";
import { lineDiff, TOO_LARGE } from "../../../platform/line-diff.ts";
import { count } from "../../../platform/text.ts";
import type { FileInfo } from "../backend.ts";
import type { PendingChange } from "./changes.ts";

/** Two long files with little in common would take minutes to compare. */
const MAX_EDITS = 2000;
/** How much of one file's diff a plan shows, and keeps in the store. */
const SHOWN_LINES = 2000;
const SHOWN_CHARS = 200_000;

/** A unified diff with git's headers, which also tell of empty files and modes. Folders have none. */
export function unifiedDiff({ path, ...change }: PendingChange): string {
  const [before, after] = [fileOf(change.before), fileOf(change.after)];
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

/** For a plan: a new mode or time, and the change of the text, as far as a person would read it. */
export function changedLines({ before, after }: PendingChange, isRetimed: boolean): string[] {
  const [oldMode, newMode] = [before, after].map((info) => info && (info.stats.mode & 0o777).toString(8));
  return [
    ...(oldMode && newMode && oldMode !== newMode
      ? [`\\ Its mode changes from ${oldMode} to ${newMode}.`]
      : []),
    ...(isRetimed && after ? [`\\ Its time is set to ${after.stats.mtime.toISOString()}.`] : []),
    ...withinSize(contentLines(fileOf(before), fileOf(after))),
  ];
}

function contentLines(before: FileInfo | undefined, after: FileInfo | undefined): string[] {
  const [oldText, newText] = [textOf(before), textOf(after)];
  if (oldText === undefined || newText === undefined)
    return ["\\ Its content is not shown, since it is too large or is not UTF-8 text."];
  return lineDiff(oldText, newText) ?? [`${TOO_LARGE} This is the new text.`, ...lineDiff("", newText)!];
}

/** The sentences at the end are kept. */
function withinSize(lines: string[]): string[] {
  let chars = 0;
  const end = lines.findIndex((line, at) => (chars += line.length) > SHOWN_CHARS || at === SHOWN_LINES);
  if (end < 0) return lines;
  const notes = lines.slice(end).filter((line) => line.startsWith("\\"));
  const rest = count(lines.length - end - notes.length, "more line is", "more lines are");
  return [...lines.slice(0, end), `\\ The diff is too large: ${rest} not shown.`, ...notes];
}

function fileOf(info: FileInfo | undefined): FileInfo | undefined {
  return info?.stats.isDirectory() ? undefined : info;
}

/** Quotes a name that has a line break or the like, which could otherwise be read as a line of the diff. */
export function quote(path: string): string {
  const quoted = JSON.stringify(path);
  return quoted.length === path.length + 2 ? path : quoted;
}

/** `patch` takes a name to end at its first space, unless a tab ends it. */
function ended(name: string): string {
  return name.includes(" ") ? `${name}\t` : name;
}

function modeLines(before: FileInfo | undefined, after: FileInfo | undefined): string[] {
  const [oldMode, newMode] = [before, after].map((info) =>
    info?.stats.isSymbolicLink() ? "120000" : info?.stats.mode.toString(8),
  );
  if (!oldMode) return [`new file mode ${newMode}`];
  if (!newMode) return [`deleted file mode ${oldMode}`];
  return oldMode === newMode ? [] : [`old mode ${oldMode}`, `new mode ${newMode}`];
}

/** Undefined for a file that is not UTF-8 text, or is too large to show. */
function textOf(info: FileInfo | undefined): string | undefined {
  if (!info) return "";
  if (info.stats.isSymbolicLink()) return readlinkSync(info.hostPath);
  if (!info.stats.isFile() || info.stats.size > FIXED_LIMITS.builtinFileBytes) return undefined;
  const bytes = readFileSync(info.hostPath);
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

function hunksOf(oldText: string, newText: string): string {
  const patch = structuredPatch("", "", oldText, newText, "", "", { context: 3, maxEditLength: MAX_EDITS });
  return formatPatch(patch ?? replacingAll(oldText, newText), OMIT_HEADERS).slice(0, -1);
}

/** One hunk that removes every old line and adds every new one. */
function replacingAll(oldText: string, newText: string): StructuredPatch {
  const [removal, addition] = [structuredPatch("", "", oldText, ""), structuredPatch("", "", "", newText)];
  const [removed, added] = [removal.hunks[0], addition.hunks[0]];
  if (!removed || !added) return removed ? removal : addition;
  return {
    ...removal,
    hunks: [{ ...removed, newLines: added.newLines, lines: [...removed.lines, ...added.lines] }],
  };
}
