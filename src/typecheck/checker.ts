import { type Reachable, stubFiles, type StubFiles } from "../catalog/stubs/index.ts";
import { untilAborted } from "../core/abort.ts";
import { CodemodeError } from "../core/errors.ts";
import { loadNamed, wordsIn } from "./named-sources.ts";
import { type Diagnostic, Pyright } from "./pyright.ts";
import { problemOf, typeError, type TypeProblem } from "./report.ts";
import { HEADER_LINES, isFence, linesOf, withHeader, withoutFences } from "./script.ts";
import { isTolerated } from "./tolerated.ts";

export interface CheckOptions {
  /** The names that the session has already: from earlier runs, and the `globals` setting. */
  variables?: readonly string[];
  signal?: AbortSignal;
}

/** Type-checks scripts against the stubs of their tools. Syntax errors are left to the sandbox. */
export class TypeChecker {
  readonly #reachable: Reachable;
  #isClosed = false;
  #pyright: Pyright | undefined;
  /** Checks share one process and one script file, so they take turns. */
  #lastTurn: Promise<unknown> = Promise.resolve();

  /** `reachable` is read anew for each check. Nothing starts before the first. */
  constructor(reachable: Reachable) {
    this.#reachable = reachable;
  }

  /** Rejects with a "script" error that lists the type errors, and has them as `details.problems`. */
  async assertTypes(code: string, options: CheckOptions = {}): Promise<void> {
    const problems = await this.check(code, options);
    if (problems.length > 0) throw typeError(problems, linesOf(code));
  }

  async check(code: string, { variables = [], signal }: CheckOptions = {}): Promise<TypeProblem[]> {
    const words = wordsIn(code);
    const named = await untilAborted(loadNamed(this.#reachable, words), signal);
    const known = variables.filter((name) => words.has(name));
    const turn = this.#lastTurn.then(() => {
      signal?.throwIfAborted();
      return this.#diagnose(linesOf(code), known, stubFiles(this.#reachable));
    });
    this.#lastTurn = turn.catch(() => {});
    const tools = named.flatMap((source) => source.listing()?.tools ?? []);
    return (await untilAborted(turn, signal))
      .map((diagnostic) => problemOf(diagnostic, tools))
      .toSorted((a, b) => a.line - b.line || a.column - b.column);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#pyright?.close();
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
