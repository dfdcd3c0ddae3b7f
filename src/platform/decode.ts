// The one place that turns a user's bytes into text.
import { analyse } from "chardet";

/** chardet takes 0.5 ms for each KB, so it is shown only the start of a file. */
const SAMPLE_BYTES = 32 * 1024;
/** chardet tells these by their form. Its guesses among code pages are too often wrong for short files. */
const UNICODE = new Set(["UTF-8", "UTF-16LE", "UTF-16BE"]);

export interface Decoded {
  text: string;
  encoding: string;
  hasBom: boolean;
}

export function encodingOf(bytes: Uint8Array, sampleBytes = SAMPLE_BYTES): string {
  // Without the newline, chardet takes an accented last letter for the start of a UTF-8 character.
  const sample = Buffer.concat([bytes, Buffer.from("\n")], Math.min(bytes.length + 1, sampleBytes));
  return analyse(sample).find(({ name }) => UNICODE.has(name))?.name ?? "windows-1252";
}

/** Zero bytes, and bytes that are not valid in the encoding, are an error. With `fatal` off, the latter become U+FFFD. */
export function decode(bytes: Uint8Array, label = encodingOf(bytes), { fatal = true } = {}): Decoded {
  const decoder = new TextDecoder(label, { fatal, ignoreBOM: true });
  const { encoding } = decoder;
  try {
    // Unless it streams, Node reads Windows-1252 as Latin-1, which has no euro sign and no curly quotes.
    const text = decoder.decode(bytes, { stream: encoding === "windows-1252" });
    if (fatal && text.includes("\0")) throw new Error("It has a zero byte.");
    return { text: text.replace(/^\uFEFF+/, ""), encoding, hasBom: text.startsWith("\uFEFF") };
  } catch (cause) {
    throw new Error(`it is not text in ${label} throughout. Save it as UTF-8`, { cause });
  }
}
