// Beside right-to-left text, numbers and punctuation are drawn from the right too, so `["أحمد", 100, 5, "سارة"]` seems to
// be in reverse. A left-to-right mark ends that. More terminals know this mark than the newer isolates.
// Spell out the text's own controls first. `printable` lets a mark stand only in the two places where these put one.

const MARK = "\u200E";
/** The blocks that Unicode keeps for scripts which are written from the right, with their digits. */
export const RTL = String.raw`\u0590-\u08FF\uFB1D-\uFDFF\uFE70-\uFEFC\u{10800}-\u{10FFF}\u{1E800}-\u{1EFFF}`;
const RIGHT_TO_LEFT = new RegExp(`[${RTL}]`, "u");
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"?/g;

/** A line that starts at the left, also where a display takes its direction from its first letter. */
export function fromLeft(line: string): string {
  return RIGHT_TO_LEFT.test(line) ? MARK + line : line;
}

/** For a line whose texts are JSON strings. Each keeps its place, and reads in its own direction. */
export function inOrder(line: string): string {
  if (!RIGHT_TO_LEFT.test(line)) return line;
  const marked = (text: string): string =>
    RIGHT_TO_LEFT.test(text) && text.endsWith('"') ? text + MARK : text;
  return MARK + line.replaceAll(JSON_STRING, marked);
}
