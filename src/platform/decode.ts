import { isUtf8 } from "node:buffer";

/** The one place that turns a user's bytes into text. docs/architecture.md says why no library guesses here. */
export function decode(bytes: Uint8Array): { text: string; encoding: string; hasBom: boolean } {
  const [first, second] = bytes;
  let encoding = isUtf8(bytes) ? "utf-8" : "windows-1252";
  // Without a byte order mark, UTF-16 shows in the zero byte of a first character that is ASCII.
  if ((first === 0xfe && second === 0xff) || first === 0) encoding = "utf-16be";
  if ((first === 0xff && second === 0xfe) || second === 0) encoding = "utf-16le";
  const text = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
  return { text: text.replace(/^\uFEFF+/, ""), encoding, hasBom: text.startsWith("\uFEFF") };
}

/** Gives undefined for a binary file. */
export function textIn(bytes: Uint8Array): string | undefined {
  const { text, encoding, hasBom } = decode(bytes);
  return bytes.includes(0) && !(hasBom && encoding !== "utf-8") ? undefined : text;
}
