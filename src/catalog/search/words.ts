import { stemmer } from "stemmer";

const CJK = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}`;
export const IS_CJK = new RegExp(`^[${CJK}]`, "u");
const RUN = new RegExp(String.raw`(?:(?=\p{L})[${CJK}])+|(?:(?![${CJK}])[\p{L}\p{M}\p{N}])+`, "gu");
const ASCII_RUN = /[a-z\d]+/gi;
/** Between the words of `listIssues` and `HTTPServer`, but not inside `URLs`. */
const CASE_CHANGE = /(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})(?!\p{Lu}s(?!\p{Ll}))/u;

export const STOP_WORDS = new Set(
  `a about an and any are as at be been but by can could did do does for from had has have how i if in into
  is it its me my of on or our please s should so some t than that the their them then there these they this
  those to us via was we were what when where whether which who will with would you your`.split(/\s+/),
);

/** Forms that the stemmer does not bring together. */
const IRREGULAR = new Map(
  Object.entries({
    analyses: "analysis",
    built: "build",
    children: "child",
    found: "find",
    indices: "index",
    made: "make",
    people: "person",
    ran: "run",
    sent: "send",
    statuses: "status",
    written: "write",
    wrote: "write",
  }),
);

/** The stretches of letters and digits in a text, without accents. */
export function runsOf(text: string): string[] {
  // Most text is ASCII, where the plain pattern is several times faster.
  if (!/[^\0-\x7f]/.test(text)) return text.match(ASCII_RUN) ?? [];
  const plain = text.normalize("NFKD").replaceAll(/[\u0300-\u036f]/g, "");
  return plain.normalize("NFC").match(RUN) ?? [];
}

/** The lower-case words of one run. CJK has no spaces, so every two neighbours count as a word. */
export function wordsOf(run: string): string[] {
  if (!IS_CJK.test(run)) return run.split(CASE_CHANGE).map((word) => word.toLowerCase());
  const characters = Array.from(run);
  return characters.length === 1 ? characters : characters.slice(1).map((next, at) => characters[at] + next);
}

/** What the index keeps for a word: the same for all of its inflections. */
export function termOf(word: string): string {
  // The stemmer would make "new" of "news".
  return word === "news" ? word : stemmer(IRREGULAR.get(word) ?? word);
}
