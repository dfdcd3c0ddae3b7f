import { pythonName } from "../names.ts";
import { signatureOf } from "../signature.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { Tool } from "../../core/source.ts";
import { clip, count } from "../../platform/text.ts";
import type { Diagnostic } from "./pyright.ts";
import { HEADER_LINES } from "./script.ts";

const SHOWN_PROBLEMS = 10;
const LINE_CHARS = 300;

/** Lines and columns count from 1, in the script as it was sent. */
export type TypeProblem = { line: number; column: number; message: string };

/** `tools` are those that the script may be calling. */
export function problemOf({ range: { start }, message }: Diagnostic, tools: Tool[]): TypeProblem {
  // The first line says what is wrong and the second why. The rest are the checker's workings.
  const lines = message.split("\n", 2).map((line) => clip(line.trim(), LINE_CHARS));
  return {
    line: Math.max(1, start.line + 1 - HEADER_LINES),
    column: start.character + 1,
    message: [...lines, ...signatures(message, tools)].join("\n"),
  };
}

export function typeError(problems: TypeProblem[], lines: string[]): CodemodeError {
  const shown = problems.slice(0, SHOWN_PROBLEMS).map(({ line, message }) => {
    const source = clip(lines[line - 1]?.trim() ?? "", LINE_CHARS);
    return `Line ${line}: ${source}\n${message.replaceAll(/^/gm, "  ")}`;
  });
  if (problems.length > shown.length) shown.push(`…and ${problems.length - shown.length} more.`);
  const heading = `The script has ${count(problems.length, "type error")}, so none of it ran.`;
  return new CodemodeError("script", [heading, ...shown].join("\n"), { problems });
}

/** Pyright's "No overloads match" does not say what would match, so the signatures are added. */
function signatures(message: string, tools: Tool[]): string[] {
  const name = /^No overloads for "(.+?)" match/.exec(message)?.[1];
  if (name === undefined) return [];
  return tools
    .filter((tool) => pythonName(tool.name) === name)
    .map((tool) => `${tool.server} has ${signatureOf(name, tool)}`);
}
