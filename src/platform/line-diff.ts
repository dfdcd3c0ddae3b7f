// A change of text as lines for a person. What a line cannot show, such as how it ends, is said in a sentence.
import { structuredPatch, type StructuredPatchHunk } from "diff";
import { formatNumber } from "./text.ts";

/** Past this many changed lines a diff is no easier to read than the new text, and slow to find. */
const MAX_EDITS = 1000;
export const CONTEXT_LINES = 3;

export const TOO_LARGE = `\\ More than ${formatNumber(MAX_EDITS)} lines change, which is too many for a diff.`;

/**
 * Hunks, then sentences that start with "\". Undefined where too many lines change.
 * `firstLine` is the number of the line with which both texts start.
 */
export function lineDiff(
  before: string,
  after: string,
  firstLine: number | "unknown" = 1,
): string[] | undefined {
  if (before === after) return [];
  const hunks = hunksOf(withPlainEnds(before), withPlainEnds(after));
  if (!hunks) return undefined;
  const lines = hunks.flatMap((hunk) => [headerOf(hunk, firstLine), ...hunk.lines]);
  return [...lines, ...lineEndNotes(before, after), ...finalNewlineNotes(before, after)];
}

function hunksOf(before: string, after: string): StructuredPatchHunk[] | undefined {
  if (before !== "" && after !== "") {
    const options = { context: CONTEXT_LINES, maxEditLength: MAX_EDITS };
    return structuredPatch("", "", before, after, "", "", options)?.hunks;
  }
  // A text that is new, or is removed, takes no search, however long it is.
  const [removed, added] = [before.split("\n").slice(0, -1), after.split("\n").slice(0, -1)];
  const lines = [...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)];
  return [{ oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines }];
}

function headerOf(hunk: StructuredPatchHunk, firstLine: number | "unknown"): string {
  if (firstLine === "unknown") return "@@";
  // As in any unified diff, a side with no lines names the line before it.
  const range = (start: number, lines: number): string =>
    `${start + firstLine - (lines > 0 ? 1 : 2)},${lines}`;
  return `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`;
}

function withPlainEnds(text: string): string {
  const plain = text.replaceAll("\r\n", "\n");
  return plain === "" || plain.endsWith("\n") ? plain : `${plain}\n`;
}

function lineEndNotes(before: string, after: string): string[] {
  const [old, now] = [lineEndsOf(before), lineEndsOf(after)];
  if (now === undefined) return [];
  if (old === undefined) return now === "LF" ? [] : [`\\ The new line ends are ${now}.`];
  if (old !== now) return [`\\ The line ends change from ${old} to ${now}.`];
  return now === "LF" || now === "CRLF"
    ? []
    : [`\\ The line ends are mixed (${now}), and some may have changed.`];
}

function lineEndsOf(text: string): string | undefined {
  const [all, crlf] = [text.split("\n").length - 1, text.split("\r\n").length - 1];
  if (all === 0) return undefined;
  if (crlf === 0 || crlf === all) return crlf === 0 ? "LF" : "CRLF";
  return `${formatNumber(crlf)} CRLF and ${formatNumber(all - crlf)} LF`;
}

function finalNewlineNotes(before: string, after: string): string[] {
  if (before === "" || after === "" || before.endsWith("\n") === after.endsWith("\n")) return [];
  return [after.endsWith("\n") ? "\\ A final newline is added." : "\\ The final newline is removed."];
}
