import { CodemodeError } from "../../../core/errors.ts";
import { FIXED_LIMITS, MB } from "../../../core/limits.ts";
import type { Files } from "../../../core/workspace.ts";
import type { Candidate } from "./matcher-thread.ts";
import { unlessUnreadable } from "./tree.ts";

/** As for git, a file is binary if it has a zero byte this near its start. */
const HEAD_BYTES = 8000;
const NEWLINE = 0x0a;

export function isText(head: Uint8Array): boolean {
  return isUtf16(head) || !head.subarray(0, HEAD_BYTES).includes(0);
}

/** A text file of any size, in pieces of whole lines. A file that is binary or cannot be opened has none. */
export function* piecesOf(files: Files, file: string): Generator<Candidate> {
  const head = unlessUnreadable(() => files.readPart(file, 0, HEAD_BYTES));
  if (!head || !isText(head)) return;
  if (head.length < HEAD_BYTES) return yield { file, content: head };
  const maxBytes = FIXED_LIMITS.builtinFileBytes;
  for (let position = 0; ;) {
    const part = files.readPart(file, position, maxBytes + 1);
    const isContinued = position > 0;
    if (part.length <= maxBytes) return yield { file, content: part, isContinued };
    const end = part.lastIndexOf(NEWLINE) + 1;
    if (end === 0 || isUtf16(head)) {
      const what = end === 0 ? "has a line of" : "is UTF-16 text of";
      const problem = `${file} ${what} over ${maxBytes / MB} MB, which cannot be searched.`;
      throw new CodemodeError("os", `${problem} Search other paths, and read this one with open().`);
    }
    yield { file, content: part.subarray(0, end), isContinued };
    position += end;
  }
}

function isUtf16([first, second]: Uint8Array): boolean {
  return (first === 0xff && second === 0xfe) || (first === 0xfe && second === 0xff);
}
