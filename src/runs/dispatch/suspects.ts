// Many servers report a failure as an ordinary result. The script gets such a result untouched, and the reply
// names the call, so that a loop over thirty inserts cannot hide the one that failed. A write with such a result is
// "flagged". Its words alone cannot prove that it failed, so its outcome is unknown, and its run does not succeed.
import { isObject, type Json, jsonIn, mapText, withRoundedDecimals } from "../../platform/json.ts";
import { type CallRecord, callText } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { ToolResult } from "../../core/source.ts";
import { clip, count } from "../../platform/text.ts";
import type { Run } from "../lifecycle/run.ts";

const SHOWN = 3;
const QUOTED_CHARS = 120;
/** A longer JSON text is data, whatever its keys. */
const MAX_JSON_CHARS = 4000;

const FAILURE_OPENINGS = [
  /(?:[\w.'-]+ ){0,3}[\w.]*(?:error|exception)(?:\]|:| occurred| -| \(| \d| *$| *\n)/,
  /error (?:\w+ing|in|while|from)\b[^\n]*:/,
  /(?:[\w.'-]+ ){0,3}fail(?:ed|ure)(?:[:.!]| with| because| *$)/,
  /failed to |unable to |could(?: not|n't) |cannot |traceback \(most|fatal:/,
  /(?:permission|access) denied|(?:unauthori[sz]ed|forbidden|not found|invalid \w+)(?:[:.!]| *$)|rate limit exceeded/,
  /(?:http |status )?[45]\d\d:? (?:bad|unauth|forbidden|not |conflict|unproc|too many|internal|service|gateway)/,
];
/** Marks such as "### " or an emoji may stand before the words. */
const OPENS_WITH_FAILURE = new RegExp(
  String.raw`^[^\w{"']{0,6}(?:${FAILURE_OPENINGS.map(({ source }) => source).join("|")})`,
  "i",
);
const MAY_HOLD_FAILURE = /^\s*\{[^]*"(?:errors?|ok|success|status)"/;

/** The results of one run that look like failures. */
export class Suspects {
  readonly #shown: string[] = [];
  readonly #run: Run;
  #count = 0;

  constructor(run: Run) {
    this.#run = run;
  }

  /** If the result looks like a failure, notes it and gives its words in quotes. */
  check(record: CallRecord, result: ToolResult): string | undefined {
    if (result.isError || failureIn(result) === undefined || this.#isTrusted(record)) return undefined;
    const words = failureIn(mapText(result, this.#run.mask)) ?? "that it did not succeed";
    const quoted = JSON.stringify(clip(words, QUOTED_CHARS));
    if (++this.#count <= SHOWN) this.#shown.push(`${callText(record)} answered ${quoted}`);
    return quoted;
  }

  /** With an empty list of patterns, the user says that the server sends no failure as a result. */
  #isTrusted({ tool }: CallRecord): boolean {
    const { servers, apis = [] } = this.#run.generation.config;
    return [...servers, ...apis].find(({ name }) => name === tool.server)?.errorPatterns?.length === 0;
  }

  get note(): string | undefined {
    if (this.#count === 0) return undefined;
    const what = count(this.#count, "result looks like a failure", "results look like failures");
    const more = this.#count > SHOWN ? "; and more" : "";
    return (
      `${what}, though the server did not say so and nothing was raised: ${this.#shown.join("; ")}${more}. ` +
      `The user can make such results raise with "errorPatterns" in the server's entry.`
    );
  }
}

/** The error of a run whose script has ended well, if it made flagged writes and did not acknowledge them. */
export function flaggedError(run: Run): CodemodeError | undefined {
  const { made, takenIntoAccount } = run.calls;
  const flagged = made.filter(
    (row) => row.isFlagged && !takenIntoAccount.has(row.id) && !isProgramsOwn(row, run),
  );
  if (flagged.length === 0) return undefined;
  const what = count(flagged.length, "write may have failed", "writes may have failed");
  return new CodemodeError(
    "tool",
    `The script ran to its end, but ${what}, so the run does not count as a success. ` +
      "A script that deals with such an answer itself can say so after the call, " +
      "with codemode.acknowledge(codemode.calls[-1].id)",
    { flagged: flagged.map(({ id }) => id), hasScriptEnded: true },
  );
}

/** A function that the library's user gave fails by throwing, so its program expects whatever it returns. */
function isProgramsOwn({ tool }: CallRecord, run: Run): boolean {
  const source = run.generation.registry.sources.find(({ name }) => name === tool.server);
  return source?.exposure === "functions" || source?.toolAt !== undefined;
}

/** The words in a result that tell of a failure. */
export function failureIn({ content, structuredContent }: ToolResult): string | undefined {
  const text = content[0]?.text;
  if (typeof text !== "string") return failureInData(structuredContent);
  const opening = text.slice(0, QUOTED_CHARS + 1);
  if (OPENS_WITH_FAILURE.test(opening)) return opening;
  if (text.length > MAX_JSON_CHARS || !MAY_HOLD_FAILURE.test(text)) return failureInData(structuredContent);
  return failureInData(jsonIn(text));
}

function failureInData(data: Json | undefined): string | undefined {
  if (!isObject(data)) return undefined;
  const { ok, success, status } = data;
  const [error, errors, message] = ["error", "errors", "message"].map((key) =>
    withRoundedDecimals(data[key] ?? null),
  );
  const cause = [error, Array.isArray(errors) ? errors[0] : undefined].find(
    (each) => (typeof each === "string" && each !== "") || (isObject(each) && Object.keys(each).length > 0),
  );
  if (!cause && ok !== false && success !== false && status !== "error") return undefined;
  const words = [isObject(cause) ? cause.message : cause, message].find((each) => typeof each === "string");
  return words ?? "that it did not succeed";
}
