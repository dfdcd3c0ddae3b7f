import { attempt } from "../platform/errors.ts";

/** A schema's regular expressions. One that cannot be read, or was stopped for taking too long, matches everything. */
export class Patterns {
  /** The patterns that are not checked. */
  readonly skipped = new Set<string>();
  #running: { source: string; sinceMs: number } | undefined;

  /** For Ajv's `code.regExp`. */
  readonly engine = Object.assign((source: string) => this.#matcher(source), { code: "new RegExp" });

  /** Gives up on the pattern that was cut off after `minMs` or more in one match. False if none was. */
  skipRunaway(minMs: number): boolean {
    const running = this.#running;
    this.#running = undefined;
    if (!running || performance.now() - running.sinceMs < minMs) return false;
    this.skipped.add(running.source);
    return true;
  }

  #matcher(source: string): { test(text: string): boolean; toString(): string } {
    const expression = read(source);
    if (!expression) this.skipped.add(source);
    return {
      test: (text) => {
        if (!expression || this.skipped.has(source)) return true;
        this.#running = { source, sinceMs: performance.now() };
        const matches = expression.test(text);
        this.#running = undefined;
        return matches;
      },
      // Ajv tells patterns apart by this.
      toString: () => source,
    };
  }
}

/** Whether a match surely takes time in step with the text: anchored, with no group and one repeat at most. */
export function isLinear(source: string): boolean {
  const skeleton = source.replaceAll(/\\[pP]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{\d+\}/g, "x");
  return /^\^[^(|*+?{]*(?:[*+?]|\{\d+,\d*\})?[^(|*+?{]*$/.test(skeleton);
}

/** Servers write patterns for other engines, which allow `\_` beside `\p{L}`. */
function read(source: string): RegExp | undefined {
  const unescaped = source.replaceAll(/\\./g, (escape) =>
    /[\w\P{ASCII}]/u.test(escape) && escape !== "\\_"
      ? escape
      : `\\x${Buffer.from(escape.slice(1)).toString("hex").padStart(2, "0")}`,
  );
  // Without the `u` flag these would compile, but mean something else.
  const needsUnicode = /\\[pPAZzhRQ]|\[\[:/.test(source);
  const strict = attempt(() => new RegExp(unescaped, "u"));
  return strict ?? (needsUnicode ? undefined : attempt(() => new RegExp(source)));
}
