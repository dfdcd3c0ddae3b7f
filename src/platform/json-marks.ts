// JavaScript loses two things that JSON text has. It reads `1.0` and `1.10` as 1 and 1.1, and it moves keys such as
// "2024" to the front of an object. So before such text is parsed, each of those numbers and keys is turned into a
// string that starts with a mark. The mark is new in each process and is never written out, so no text can imitate it.
import { randomUUID } from "node:crypto";

export const MARK = `<${randomUUID()}>`;

const MARKED_NUMBER = new RegExp(`"${MARK}([^"]*)"`, "g");
const DIGIT_KEY = /"(?:\d|\\u003\d){1,10}"\s*:/y;

/** The digits of a number that was kept as it was written, such as "1.0". Any other value gives undefined. */
export function digitsOf(value: unknown): string | undefined {
  return typeof value === "string" && value.startsWith(MARK) ? value.slice(MARK.length) : undefined;
}

/** Whether these are the digits of a decimal that a double cannot hold. That is so for `1e400`, and not for `1.10`. */
export function isLongDecimal(digits: string): boolean {
  const mayBeLong = /e/i.test(digits) || (digits.length > 15 && digits.includes("."));
  return mayBeLong && significant(String(Number(digits))) !== significant(digits);
}

export function marksLongDecimal(marked: string): boolean {
  if (!marked.includes(MARK)) return false;
  for (const [, digits = ""] of marked.matchAll(MARKED_NUMBER)) if (isLongDecimal(digits)) return true;
  return false;
}

function significant(digits: string): string {
  return /[1-9](\d*[1-9])?/.exec(digits.replaceAll(/\.|e.*/gi, ""))?.[0] ?? "";
}

/** JSON text with the mark on each number and key that JavaScript would change. Most text comes back as it is. */
export function withMarks(json: string): string {
  // Local, since the bundler turns a module's constants into variables, which are slower to read.
  const QUOTE = 0x22,
    MINUS = 0x2d,
    ZERO = 0x30,
    NINE = 0x39,
    BACKSLASH = 0x5c;
  let marked = "";
  let copiedTo = 0;
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) {
      const first = json.charCodeAt(at + 1);
      if (((first >= ZERO && first <= NINE) || first === BACKSLASH) && isDigitKey(json, at)) {
        marked += json.slice(copiedTo, at + 1) + MARK;
        copiedTo = at + 1;
      }
      at = closingQuote(json, at);
    } else if (code === MINUS || (code >= ZERO && code <= NINE)) {
      const end = endOfNumber(json, at);
      if (isChanged(json, at, end)) {
        marked += `${json.slice(copiedTo, at)}"${MARK}${json.slice(at, end)}"`;
        copiedTo = end;
      }
      at = end - 1;
    }
  }
  return copiedTo === 0 ? json : marked + json.slice(copiedTo);
}

/** JSON text with each marked number as a number again. `JSON.stringify` gives no text at all for undefined. */
export function withoutMarks(marked: string): string {
  return marked?.includes(MARK) ? marked.replaceAll(MARKED_NUMBER, "$1") : marked;
}

function isDigitKey(json: string, at: number): boolean {
  DIGIT_KEY.lastIndex = at;
  return DIGIT_KEY.test(json);
}

function closingQuote(json: string, opening: number): number {
  const QUOTE = 0x22,
    BACKSLASH = 0x5c;
  const next = json.indexOf('"', opening + 1);
  if (next !== -1 && json.charCodeAt(next - 1) !== BACKSLASH) return next;
  // A string with one escaped quote often has many, and then a loop is faster than a search for each.
  let at = opening + 1;
  for (let code = 0; at < json.length && (code = json.charCodeAt(at)) !== QUOTE; at++)
    if (code === BACKSLASH) at++;
  return at;
}

function endOfNumber(json: string, start: number): number {
  const PLUS = 0x2b,
    COMMA = 0x2c,
    NINE = 0x39,
    CAPITAL_E = 0x45,
    SMALL_E = 0x65;
  let at = start + 1;
  for (; at < json.length; at++) {
    const code = json.charCodeAt(at);
    const isPart = (code >= PLUS && code <= NINE && code !== COMMA) || code === SMALL_E || code === CAPITAL_E;
    if (!isPart) break;
  }
  return at;
}

/** Whether JavaScript would write this number in another way, or it is an integer past 2^53. */
function isChanged(json: string, start: number, end: number): boolean {
  if (isSurelyKept(json, start, end)) return false;
  const digits = json.slice(start, end);
  const number = Number(digits);
  return (
    JSON.stringify(number) !== digits || (Math.abs(number) > Number.MAX_SAFE_INTEGER && !digits.includes("e"))
  );
}

/** Tells most numbers without converting them: those that are short, with no exponent and no idle zero at their end. */
function isSurelyKept(json: string, start: number, end: number): boolean {
  const MINUS = 0x2d,
    POINT = 0x2e,
    ZERO = 0x30,
    NINE = 0x39,
    SURE_CHARS = 15;
  if (end - start > SURE_CHARS) return false;
  let point = -1;
  for (let at = start + 1; at < end; at++) {
    const code = json.charCodeAt(at);
    if (code > NINE) return false;
    if (code === POINT) point = at;
  }
  if (point === -1) return json.charCodeAt(start) !== MINUS || json.charCodeAt(start + 1) !== ZERO;
  // JavaScript gives a number below a millionth an exponent.
  return json.charCodeAt(end - 1) !== ZERO && (end - point < 8 || !json.startsWith(".000000", point));
}
