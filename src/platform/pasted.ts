// A key that is copied from a chat or a document can hold characters that nobody sees in a password field.

const INVISIBLE = /(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFD]/u;
const NOT_IN_HEADERS = /[^ -~]/u;
const NAMES: [RegExp, string][] = [
  [/[\n\r\u0085\u2028\u2029]/, "a line break"],
  [/\t/, "a tab"],
  [/\p{Cc}/u, "a control character"],
  [/\u200B/, "a zero-width space"],
  [/\uFEFF/, "a byte order mark"],
  [/\u00AD/, "a soft hyphen"],
  [/[\u00A0\u2007\u202F]/, "a no-break space"],
  [/\p{Zs}/u, "a special space"],
  [/\p{Bidi_Control}/u, "a mark of text direction"],
  [/[\p{Cs}\uFFFD]/u, "a damaged character"],
  [INVISIBLE, "an invisible character"],
  [/\p{Pd}/u, "a typographic dash"],
  [/[\p{Pi}\p{Pf}]/u, "a curly quote"],
  [/…/, "an ellipsis"],
];

/** Without the plain spaces and line breaks that a selection takes along. `trim` would also hide the invisible ones. */
export function trimPasted(text: string): string {
  const isKept = (unit: string): boolean => !" \t\r\n".includes(unit);
  const units = text.split("");
  return text.slice(units.findIndex(isKept), units.findLastIndex(isKept) + 1);
}

/** Why `value` cannot be a key, to follow its name in a sentence. It shows nothing of the key's own text. */
export function pastedFault(value: string, use: "header" | "text"): string | undefined {
  const found = (use === "header" ? NOT_IN_HEADERS : INVISIBLE).exec(value);
  if (!found) return undefined;
  const [character] = found;
  const name = NAMES.find(([pattern]) => pattern.test(character))?.[1] ?? "a character outside ASCII";
  const code = character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
  const place = Array.from(value.slice(0, found.index)).length + 1;
  const why = INVISIBLE.test(character) ? "" : ", which a header cannot carry";
  return `holds ${name} (U+${code}) at character ${place}${why}. Copy it again from where it was made, or type it`;
}
