import { isVariableName } from "../stubs/index.ts";

const FENCE = /^\s*(```|~~~)/;

/** The lines that `withHeader` puts before a script's first. */
export const HEADER_LINES = 2;

export function linesOf(code: string): string[] {
  return code.replace(/^\ufeff/, "").split(/\r\n?|\n/);
}

/** The text for the checker: `variables` declared as anything, and an indented script made a block. */
export function withHeader(lines: string[], variables: string[]): string {
  const firstCode = lines.find((line) => /^\s*[^\s#]/.test(line)) ?? "";
  const header = [
    [...variables.filter(isVariableName), "_"].join(" = "),
    /^\s/.test(firstCode) ? "if 1:" : "",
  ];
  // A comment must not change the checker's settings.
  return [...header, ...lines].join("\n").replaceAll(/(#[^\S\n]*pyright):/g, "$1 ");
}

export function isFence(line: string | undefined): boolean {
  return FENCE.test(line ?? "");
}

/** Blanks Markdown fences and the prose around them, as the sandbox does. */
export function withoutFences(lines: string[]): string[] {
  const first = lines.findIndex(isFence);
  const last = lines.findLastIndex(isFence);
  const onlyCloses = first === last && lines.slice(first + 1).every((line) => line.trim() === "");
  const [from, to] = onlyCloses ? [0, first] : [first + 1, first === last ? lines.length : last];
  return lines.map((line, at) => (at >= from && at < to ? line : ""));
}
