// The characters that a person cannot see, or cannot tell from others. Whatever shows a write spells them out.
// The console's page uses this file too, so it imports nothing of Node's.
import { unicodeEscapes } from "./text.ts";

/** Controls, format characters, odd spaces, selectors, fillers, blanks, and code points that have no agreed look. */
const UNSEEN = String.raw`(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC\u{16FE4}\u{1D159}]`;
const HAS_UNSEEN = new RegExp(UNSEEN, "u");

/** The letters of Arabic, Persian and Urdu that join the next one, unless a non-joiner follows them. */
const JOINING = String.raw`[\u0626\u0628\u062A-\u062E\u0633-\u063F\u0641-\u0647\u0649\u064A\u0678-\u0687\u069A-\u06B9\u06BE\u06C1\u06CC\u06CE]`;
const VIRAMA = String.raw`[\u094D\u09CD\u0A4D\u0ACD\u0B4D\u0BCD\u0C4D\u0CCD\u0D4D\u0DCA]`;
const INDIC_LETTER = String.raw`[[\u0900-\u0DFF]&&\p{L}]`;
/** In these places such a character is part of the spelling, and changes how its neighbours are drawn. */
const SPELLINGS = [
  String.raw`(?=\p{Emoji})\p{RGI_Emoji}`,
  String.raw`${JOINING}\u200C(?=[[\u0622-\u06D3]&&\p{L}])`,
  String.raw`${INDIC_LETTER}${VIRAMA}[\u200C\u200D](?=${INDIC_LETTER})`,
];
/** Made on first use, since the list of emoji takes some milliseconds to compile. */
let spellingOrUnseen: RegExp | undefined;

function pattern(): RegExp {
  return (spellingOrUnseen ??= new RegExp(`${SPELLINGS.join("|")}|(${UNSEEN})`, "gv"));
}

/** Writes each such character as `\uXXXX`. Line feeds and tabs stay. JSON text still has the same value afterwards. */
export function spelledOut(text: string): string {
  if (!HAS_UNSEEN.test(text)) return text;
  return text.replaceAll(pattern(), (match, unseen?: string) => (unseen ? unicodeEscapes(match) : match));
}

/** `spelledOut(text)` in pieces, for a page that marks the escapes. Those are the pieces at odd indices. */
export function spelledOutPieces(text: string): string[] {
  if (!HAS_UNSEEN.test(text)) return [text];
  const pieces: string[] = [];
  let from = 0;
  for (const { 1: unseen, index } of text.matchAll(pattern())) {
    if (!unseen) continue;
    pieces.push(text.slice(from, index), unicodeEscapes(unseen));
    from = index + unseen.length;
  }
  return [...pieces, text.slice(from)];
}
