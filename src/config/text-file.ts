import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { CodemodeError, errnoOf, messageOf } from "../core/errors.ts";
import { FIXED_LIMITS, MB } from "../core/limits.ts";

export interface TextFile {
  bytes: Buffer;
  text: string;
  encoding: "utf8" | "utf-16le" | "utf-16be" | "latin1";
  hasBom: boolean;
}

/** A file's text, however it was saved, or nothing where there is no such file. */
export function readTextFile(path: string): TextFile | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.isDirectory()) throw new Error("it is a folder");
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > FIXED_LIMITS.configFileBytes)
      throw new Error(`it is larger than ${FIXED_LIMITS.configFileBytes / MB} MB`);
    return decode(readFileSync(path));
  } catch (error) {
    if (errnoOf(error) === "ENOTDIR") return undefined;
    const cause = errnoOf(error) === "EACCES" ? "permission is denied" : messageOf(error);
    throw new CodemodeError("config", `Cannot read ${path}: ${cause}.`);
  }
}

export function decode(bytes: Buffer): TextFile {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
  return { bytes, text: text.replace(/^\uFEFF+/, ""), encoding, hasBom: text.startsWith("\uFEFF") };
}

/** `text` in the encoding that `file` was saved with. */
export function encodeLike(file: TextFile, text: string): Buffer {
  const marked = file.hasBom ? `\uFEFF${text}` : text;
  if (file.encoding === "utf-16le") return Buffer.from(marked, "utf16le");
  if (file.encoding === "utf-16be") return Buffer.from(marked, "utf16le").swap16();
  // A legacy code page cannot hold every path, and hosts read UTF-8.
  return Buffer.from(marked);
}

function encodingOf(bytes: Buffer): TextFile["encoding"] {
  const [first, second] = bytes;
  // Without a BOM, UTF-16 shows in the zero byte of the first character, which is ASCII in every format.
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  return isUtf8(bytes) ? "utf8" : "latin1";
}
