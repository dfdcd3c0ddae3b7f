// Finds secrets in text, also where their signs are escaped for JSON, JavaScript, a URL or HTML.

const LETTERS = /[A-Za-z\d]+/g;
const SHORT_ESCAPES: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f" };
const ENTITIES: Record<string, string> = {
  "&": "amp",
  "<": "lt",
  ">": "gt",
  '"': "quot",
  "'": "apos",
  "/": "sol",
  "+": "plus",
  "=": "equals",
};
/** JSON inside JSON doubles each backslash. Seven are enough for three levels. */
const BACKSLASHES = String.raw`\\{1,7}`;

/** A function that puts `mark` in the place of each of the secrets. */
export function masker(secrets: readonly string[], mark = "***"): (text: string) => string {
  const longestFirst = [...new Set(secrets)].filter(Boolean).toSorted((a, b) => b.length - a.length);
  const maskers = longestFirst.map((secret) => {
    const core = coreOf(secret);
    let pattern: RegExp | undefined;
    return (text: string): string =>
      text.includes(core) ? text.replaceAll((pattern ??= patternOf(secret)), mark) : text;
  });
  return (text) => maskers.reduce((masked, mask) => mask(masked), text);
}

/** The longest run of letters and digits, which no escaping changes. Text without it needs no closer look. */
export function coreOf(secret: string): string {
  const runs = secret.match(LETTERS) ?? [];
  return runs.reduce<string>((longest, run) => (run.length > longest.length ? run : longest), "");
}

function patternOf(secret: string): RegExp {
  const source = secret.replaceAll(/[^A-Za-z\d]/gu, (sign) => `(?:${formsOf(sign).join("|")})`);
  return new RegExp(source, "g");
}

/** Each is the source of a regular expression. */
function formsOf(sign: string): string[] {
  const point = sign.codePointAt(0)!;
  const units = sign.split("").map((unit) => unit.charCodeAt(0));
  const bytes = [...Buffer.from(sign)];
  const forms = [
    units.map((unit) => `${BACKSLASHES}u${hex(unit, 4)}`).join(""),
    bytes.map((byte) => `${BACKSLASHES}x${hex(byte, 2)}`).join(""),
    // A URL inside a URL has "%25" for each "%".
    bytes.map((byte) => `%(?:25){0,2}${hex(byte, 2)}`).join(""),
    `&#0*${point};`,
    `&#[xX]0*${hex(point, 1)};`,
  ];
  if (sign in ENTITIES) forms.push(`&${ENTITIES[sign]};`);
  if (sign in SHORT_ESCAPES) forms.push(BACKSLASHES + SHORT_ESCAPES[sign]);
  if (sign === " ") forms.push(String.raw`\+`);
  // A header's value, for one, has a character for each byte.
  if (bytes.length > 1) forms.push(literal(bytes));
  return [...forms, `(?:${BACKSLASHES})?${literal(units)}`];
}

function literal(units: number[]): string {
  return units.map((unit) => `\\u${unit.toString(16).padStart(4, "0")}`).join("");
}

/** Matches the number in either case. */
function hex(number: number, digits: number): string {
  const text = number.toString(16).padStart(digits, "0");
  return text.replaceAll(/[a-f]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
}
