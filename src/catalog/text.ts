import { clip } from "../platform/text.ts";

const QUOTED_CHARS = 100;

export function oneLine(text: string): string {
  return text.replaceAll(/[\s\p{Cc}]+/gu, " ").trim();
}

export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** A name that may be anything, for a message. */
export function quoted(name: string): string {
  return JSON.stringify(clip(name, QUOTED_CHARS));
}

/** The first of `items` that fit, and how many do not. */
export function listText(items: string[], maxChars: number, separator = ", "): string {
  if (items.join(separator).length <= maxChars) return items.join(separator);
  let room = maxChars - `… ${items.length} more`.length;
  const shown = items.filter((item) => (room -= item.length + separator.length) >= 0);
  return [...shown, `… ${items.length - shown.length} more`].join(separator);
}
