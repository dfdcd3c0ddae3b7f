import { posix, win32 } from "node:path";
import { configError } from "../../core/errors.ts";
import { statsOf } from "../../platform/disk.ts";
import { withHome } from "../variables.ts";

/**
 * The program and arguments that a `command` stands for: a path if it exists, else words. No shell takes
 * part, so only quotes are special. A bare name is left for the PATH, where Windows finds `npx.cmd`.
 */
export function splitCommand(
  command: string,
  folder: string,
  platform = process.platform,
  isFile = (path: string): boolean => statsOf(path)?.isFile() === true,
): [program: string, ...args: string[]] {
  const paths = platform === "win32" ? win32 : posix;
  const isPath = (word: string): boolean => word.includes("/") || word.includes(paths.sep);
  const located = (word: string): string => (isPath(word) ? paths.resolve(folder, withHome(word)) : word);
  const suffixes = platform === "win32" ? ["", ".exe", ".cmd", ".bat"] : [""];

  // An unquoted path may hold spaces and still be followed by arguments: the longest that exists wins.
  const line = command.trim();
  const ends = [...line.matchAll(/\s+|$/g)].map((match) => match.index).toReversed();
  const end = ends.find(
    (at) =>
      isPath(line.slice(0, at)) && suffixes.some((suffix) => isFile(located(line.slice(0, at)) + suffix)),
  );
  if (end !== undefined) return [located(line.slice(0, end)), ...splitWords(line.slice(end), platform)];
  // "Not found" should name the whole of a missing path, not its first word.
  if (paths.isAbsolute(line) && !/\s-|["']/.test(line)) return [line];
  const [program = "", ...args] = splitWords(line, platform);
  return [located(program), ...args];
}

function splitWords(line: string, platform: NodeJS.Platform): string[] {
  // On Windows a backslash separates folders.
  const piece =
    platform === "win32" ? /"([^"]*)"|'([^']*)'|(\s+)|./gs : /"((?:\\.|[^"\\])*)"|'([^']*)'|(\s+)|\\?./gs;
  const words: string[] = [];
  let isInWord = false;
  for (const [match, doubleQuoted, singleQuoted, space] of line.matchAll(piece)) {
    if (match === '"' || match === "'") throw configError(`"command" has a ${match} that is never closed.`);
    if (space === undefined) {
      const text = doubleQuoted ?? match;
      const unescaped = platform === "win32" ? text : text.replaceAll(/\\([\s"'\\])/g, "$1");
      words.push((isInWord ? (words.pop() ?? "") : "") + (singleQuoted ?? unescaped));
    }
    isInWord = space === undefined;
  }
  return words;
}
