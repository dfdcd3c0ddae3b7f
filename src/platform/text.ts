/** "1 call", "2,000 calls". */
export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(amount)} ${amount === 1 ? noun : plural}`;
}

/** Thousands are separated by hand: the first use of `Intl` costs several MB and milliseconds. */
export function formatNumber(amount: number): string {
  return Number.isInteger(amount) ? String(amount).replaceAll(/\B(?=(\d{3})+$)/g, ",") : String(amount);
}

/** At most `maxChars` characters, ending in an ellipsis where cut. */
export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, Math.max(0, maxChars - 1)).replace(/[\uD800-\uDBFF]$/, "")}…`;
}

/**
 * Spells out control and direction characters, so that text cannot steer or disguise a terminal. The marks that
 * direction.ts sets stay: at a line's start or after a quote, a left-to-right mark can only keep text in its order.
 */
export function printable(text: string): string {
  return text.replaceAll(/[^\P{Cc}\n\t]|\p{Bidi_Control}(?<!(?:^|[\n"])\u200E)/gu, unicodeEscapes);
}

/** The head and the tail, on whole lines where that loses little. */
export function middleCut(text: string, maxChars: number, advice = ""): string {
  if (text.length <= maxChars) return text;
  const room = Math.max(Math.floor(maxChars) - advice.length - 40, 20);
  const head = text.slice(0, Math.ceil(room * 0.6)).replace(/\n[^\n]{0,200}$|[\uD800-\uDBFF]$/, "");
  const tail = text.slice(-Math.floor(room * 0.4)).replace(/^[^\n]{0,200}\n|^[\uDC00-\uDFFF]/, "");
  return `${head}\n[… ${count(text.length - head.length - tail.length, "character")} cut${advice} …]\n${tail}`;
}

/** Each UTF-16 unit of `text` as `\uXXXX`. */
export function unicodeEscapes(text: string): string {
  return text.replaceAll(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The words of a list that is written with spaces between them. */
export function wordSet(text: string): ReadonlySet<string> {
  return new Set(text.trim().split(/\s+/));
}
