import { DEFAULT_LIMITS } from "../../core/limits.ts";
import { type Reachable, stubFiles, type StubFiles } from "../stubs/index.ts";
import { untilAborted } from "../../platform/abort.ts";
import { CodemodeError } from "../../core/errors.ts";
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
  #isClosed = false;
  #pyright: Pyright | undefined;
  #resting: NodeJS.Timeout | undefined;
  /** Checks share one process and one script file, so they take turns. */
  #lastTurn: Promise<unknown> = Promise.resolve();

  /** Rejects with a "script" error that lists the type errors, and has them as `details.problems`. */
  async assertTypes(reachable: Reachable, code: string, options: CheckOptions = {}): Promise<void> {
    const problems = await this.check(reachable, code, options);
    if (problems.length > 0) throw typeError(problems, linesOf(code));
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
