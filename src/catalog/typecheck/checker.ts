import { DEFAULT_LIMITS } from "../../core/limits.ts";
import { isVariableName, type Reachable, stubFiles, type StubFiles } from "../stubs/index.ts";
import { untilAborted } from "../../platform/abort.ts";
import { CodemodeError } from "../../core/errors.ts";
import { loadNamed, wordsIn } from "./named-sources.ts";
import { type Diagnostic, Pyright } from "./pyright.ts";
import { isTolerated } from "./tolerated.ts";
import { pythonName } from "../names.ts";
import { signatureOf } from "../signature.ts";
import type { Tool } from "../../core/source.ts";
import { clip, count } from "../../platform/text.ts";

const FENCE = /^\s*(```|~~~)/;
const SHOWN_PROBLEMS = 10;
const LINE_CHARS = 300;
/** The lines that `withHeader` puts before a script's first. */
const HEADER_LINES = 2;

export interface CheckOptions {
  /** The names that the session has already: from earlier runs, and the `globals` setting. */
  variables?: readonly string[];
  signal?: AbortSignal;
}

/** Lines and columns count from 1, in the script as it was sent. */
type TypeProblem = { line: number; column: number; message: string };

/** Type-checks scripts against the stubs of their tools. Syntax errors are left to the sandbox. */
export class TypeChecker {
  #isClosed = false;
  #pyright: Pyright | undefined;
  #resting: NodeJS.Timeout | undefined;
  /** Checks share one process and one script file, so they take turns. */
  #lastTurn: Promise<unknown> = Promise.resolve();

  /** Rejects with a "script" error that lists the type errors, and has them as `details.problems`. */
  async assertTypes(reachable: Reachable, code: string, options: CheckOptions = {}): Promise<void> {
    const problems = await this.check(reachable, code, options);
    if (problems.length === 0) return;
    const lines = linesOf(code);
    const shown = problems.slice(0, SHOWN_PROBLEMS).map(({ line, message }) => {
      const source = clip(lines[line - 1]?.trim() ?? "", LINE_CHARS);
      return `Line ${line}: ${source}\n${message.replaceAll(/^/gm, "  ")}`;
    });
    if (problems.length > shown.length) shown.push(`…and ${problems.length - shown.length} more.`);
    const heading = `The script has ${count(problems.length, "type error")}, so none of it ran.`;
    throw new CodemodeError("script", [heading, ...shown].join("\n"), { problems });
  }

  async check(reachable: Reachable, code: string, options: CheckOptions = {}): Promise<TypeProblem[]> {
    const { variables = [], signal } = options;
    const words = wordsIn(code);
    const named = await untilAborted(loadNamed(reachable, words), signal);
    const known = variables.filter((name) => words.has(name));
    const turn = this.#lastTurn.then(() => {
      signal?.throwIfAborted();
      return this.#diagnose(linesOf(code), known, stubFiles(reachable));
    });
    this.#lastTurn = turn.catch(() => {});
    clearTimeout(this.#resting);
    const rest = (): void => void (this.#lastTurn = this.#lastTurn.then(() => this.#rest()).catch(() => {}));
    this.#resting = setTimeout(rest, DEFAULT_LIMITS.sandboxIdleTimeout * 1000).unref();
    const tools = named.flatMap((source) => source.listing()?.tools ?? []);
    return (await untilAborted(turn, signal))
      .map((diagnostic) => problemOf(diagnostic, tools))
      .toSorted((a, b) => a.line - b.line || a.column - b.column);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#pyright?.close();
  }

  /** An idle checker holds hundreds of MB. The next check starts another. */
  async #rest(): Promise<void> {
    await this.#pyright?.close();
    this.#pyright = undefined;
  }

  async #diagnose(lines: string[], variables: string[], stubs: StubFiles): Promise<Diagnostic[]> {
    if (!this.#pyright?.canServe(stubs)) {
      await this.#pyright?.close();
      if (this.#isClosed) throw new CodemodeError("cancelled", "The type checker is closed.");
      this.#pyright = new Pyright(stubs);
    }
    let script = withHeader(lines, variables);
    let found = await this.#pyright.diagnose(script, stubs);
    // A fence inside a string is no syntax error, and stays.
    if (found.some(({ code, range }) => !code && isFence(lines[range.start.line - HEADER_LINES]))) {
      script = withHeader(withoutFences(lines), variables);
      found = await this.#pyright.diagnose(script, stubs);
    }
    const seen = linesOf(script);
    return found.filter((diagnostic) => !isTolerated(diagnostic, seen));
  }
}

/** `tools` are those that the script may be calling. */
function problemOf({ range: { start }, message }: Diagnostic, tools: Tool[]): TypeProblem {
  // The first line says what is wrong and the second why. The rest are the checker's workings.
  const lines = message.split("\n", 2).map((line) => clip(line.trim(), LINE_CHARS));
  return {
    line: Math.max(1, start.line + 1 - HEADER_LINES),
    column: start.character + 1,
    message: [...lines, ...signatures(message, tools)].join("\n"),
  };
}

/** Pyright's "No overloads match" does not say what would match, so the signatures are added. */
function signatures(message: string, tools: Tool[]): string[] {
  const name = /^No overloads for "(.+?)" match/.exec(message)?.[1];
  if (name === undefined) return [];
  return tools
    .filter((tool) => pythonName(tool.name) === name)
    .map((tool) => `${tool.server} has ${signatureOf(name, tool)}`);
}

function linesOf(code: string): string[] {
  return code.replace(/^\ufeff/, "").split(/\r\n?|\n/);
}

/** The text for the checker: `variables` declared as anything, and an indented script made a block. */
function withHeader(lines: string[], variables: string[]): string {
  const firstCode = lines.find((line) => /^\s*[^\s#]/.test(line)) ?? "";
  const header = [
    [...variables.filter(isVariableName), "_"].join(" = "),
    /^\s/.test(firstCode) ? "if 1:" : "",
  ];
  // A comment must not change the checker's settings.
  return [...header, ...lines].join("\n").replaceAll(/(#[^\S\n]*pyright):/g, "$1 ");
}

function isFence(line: string | undefined): boolean {
  return FENCE.test(line ?? "");
}

/** Blanks Markdown fences and the prose around them, as the sandbox does. */
function withoutFences(lines: string[]): string[] {
  const first = lines.findIndex(isFence);
  const last = lines.findLastIndex(isFence);
  const onlyCloses = first === last && lines.slice(first + 1).every((line) => line.trim() === "");
  const [from, to] = onlyCloses ? [0, first] : [first + 1, first === last ? lines.length : last];
  return lines.map((line, at) => (at >= from && at < to ? line : ""));
}
