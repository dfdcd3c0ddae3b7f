// A file that is not Unicode does not say how it is encoded. It is read as Windows-1252 only where nothing speaks
// against that. Otherwise the script must name the encoding, since chardet's guesses are often wrong for short files.
import { analyse } from "chardet";
import { causedBy, CodemodeError } from "../../../core/errors.ts";
import { decode, encodingOf } from "../../../platform/decode.ts";

const WESTERN = "windows-1252";
const SAMPLE_BYTES = 4096;
/** chardet is as sure as this only of text that has many of a language's common characters. */
const SURE = 80;
const MULTI_BYTE = /^(Shift_JIS|EUC-|GB18030|Big5)/;
const NOT_WORTH_NAMING = /^(ASCII|UTF-|ISO-2022|ISO-8859-1$|windows-1252)/;
/** What other scripts look like in Windows-1252, and Western text does not. */
const GARBLED = [
  /[\x80-\x9f]/,
  /(?!(.)\1{3})[^\0-\x7f\xa0«»“”„…]{4}/,
  // Japanese kana start with one of the first two in Shift-JIS, and many kanji with one of the others.
  /[ƒ‚][^\0-\x7f]|[ˆ‰†‡‹][^\0-\x7f]|[^\0-\x7f][ˆ‰†‡‹]/,
];
/** Python's names for encodings that the web knows by others. */
const ALIASES: Record<string, string> = {
  cp932: "shift_jis",
  cp936: "gbk",
  cp949: "euc-kr",
  cp950: "big5",
  "latin-1": "latin1",
  "mac-roman": "macintosh",
  "utf-16-be": "utf-16be",
  "utf-16-le": "utf-16le",
  "utf-8-sig": "utf-8",
};

export function textOf(path: string, bytes: Uint8Array, named: string | undefined): string {
  const encoding = named === undefined ? encodingOf(bytes) : knownEncoding(named);
  if (named === undefined && encoding === WESTERN && !bytes.includes(0) && !looksWestern(bytes))
    throw unknownEncoding(path, bytes);
  try {
    return decode(bytes, encoding).text;
  } catch (error) {
    const problem = `${path} is not text in ${named ?? "one encoding"}.`;
    throw causedBy(error, "os", `${problem} Give another encoding=, or use open(path, "rb").`);
  }
}

export function knownEncoding(name: string): string {
  const label = name.toLowerCase().replaceAll("_", "-");
  try {
    return new TextDecoder(ALIASES[label] ?? label).encoding;
  } catch (error) {
    throw causedBy(error, "os", `The encoding "${name}" is not known here. Python's open() knows more.`);
  }
}

export function looksWestern(bytes: Uint8Array): boolean {
  const sample = sampleOf(bytes);
  const { text } = decode(sample, WESTERN, { fatal: false });
  if (GARBLED.some((sign) => sign.test(text))) return false;
  return !analyse(sample).some(({ name, confidence }) => confidence >= SURE && MULTI_BYTE.test(name));
}

export function unknownEncoding(path: string, bytes: Uint8Array): CodemodeError {
  const guesses = analyse(sampleOf(bytes)).filter(({ name }) => !NOT_WORTH_NAMING.test(name));
  const names = guesses.slice(0, (guesses[0]?.confidence ?? 0) >= SURE ? 1 : 5).map(({ name }) => name);
  const hint = names.length > 0 ? ` It may be ${names.join(" or ")}.` : "";
  const problem = `${path} is not UTF-8, and does not look like Windows-1252.${hint}`;
  return new CodemodeError("os", `${problem} Name its encoding, as in encoding="${names[0] ?? WESTERN}".`);
}

/** Plain ASCII says nothing of the encoding, so the sample starts after it. */
export function sampleOf(bytes: Uint8Array): Uint8Array {
  const start = bytes.findIndex((byte) => byte > 127);
  return bytes.subarray(Math.max(start, 0), start + SAMPLE_BYTES);
}
