// What a retry appends to a file is left out where an earlier try appended the same already. Nothing is ever taken out
// of the file, so a wrong match is the only way to lose a line. A piece counts as a repeat only if all of it is there in
// one run of lines, or if it goes on from where the earlier try stopped. A line that two records share is not enough.
import type { Progress } from "../../core/workspace.ts";

/** A time of day, or a number of seconds or milliseconds since 1970. */
const CLOCK = /(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.,]\d+)?|\b[12]\d{9}(\d{3})?(\.\d+)?\b/g;

export class Repeats {
  /** Whether it left something out. */
  hasSkipped = false;
  /** Whether it let something through that may be in the file twice now. */
  isInDoubt = false;
  /** The earlier tries' lines, and the first that this try has not gone past. Each character is one byte. */
  readonly #lines: string[];
  /** The same lines without their clocks. */
  readonly #bare: string[];
  readonly #known: Set<string>;
  #next = 0;

  constructor(earlier: Uint8Array) {
    this.#lines = linesOf(earlier);
    this.#bare = this.#lines.map(withoutClocks);
    this.#known = new Set(this.#bare);
  }

  /** The part of `piece` that is not in the file yet. */
  fresh(piece: Uint8Array, progress: Progress): Uint8Array {
    if (this.#next === this.#lines.length || piece.length === 0) return piece;
    const lines = linesOf(piece);
    const isKnown = this.#known.has(withoutClocks(lines[0]!));
    const bytes = progress === "moved on" ? 0 : this.#match(lines, progress === "repeats", isKnown);
    this.hasSkipped ||= bytes > 0;
    if (bytes < piece.length && this.#next < this.#lines.length)
      this.isInDoubt ||= progress !== "moved on" || isKnown;
    return piece.subarray(bytes);
  }

  /** Whether `again` can stand in for all the earlier lines, in a retry that is known to repeat them. */
  isCoveredBy(again: Uint8Array): boolean {
    return linesOf(again).length >= this.#lines.length;
  }

  /** Gives the number of bytes at the start of `lines` that repeat earlier ones, and goes past those. */
  #match(lines: string[], isRepeating: boolean, isKnown: boolean): number {
    const earlier = this.#lines;
    const [given, wanted] = isRepeating ? [lines.map(withoutClocks), this.#bare] : [lines, earlier];
    for (let start = this.#next; start < (isKnown ? earlier.length : this.#next + 1); start++) {
      let count = 0;
      while (count < given.length && given[count] === wanted[start + count]) count++;
      const [ours, theirs] = [lines[count], earlier[start + count]];
      // A buffer may end in the middle of a line, and so may a file whose gateway was killed.
      const part =
        ours && theirs ? ([ours, theirs].find((each) => isPartOfBoth(each, ours, theirs)) ?? "") : "";
      const isWhole = !ours || !theirs || (part !== "" && (count > 0 || start === this.#next));
      if (!isWhole && !(isRepeating && count > 0 && start === this.#next)) continue;
      this.#next = start + count;
      if (part === theirs) this.#next++;
      else if (part) {
        earlier[this.#next] = theirs!.slice(part.length);
        this.#bare[this.#next] = withoutClocks(earlier[this.#next]!);
      }
      return lines.slice(0, count).join("").length + part.length;
    }
    return 0;
  }
}

function withoutClocks(line: string): string {
  return line.replaceAll(CLOCK, "");
}

function isPartOfBoth(part: string, a: string, b: string): boolean {
  return a.startsWith(part) && b.startsWith(part);
}

function linesOf(bytes: Uint8Array): string[] {
  return bytes.length > 0
    ? Buffer.from(bytes)
        .toString("latin1")
        .split(/(?<=\n)/)
    : [];
}
