// Many servers report a failure as an ordinary result. The script gets such a result untouched, and the reply
// names the call, so that a loop over thirty inserts cannot hide the one that failed. A write with such a result is
// "flagged". Its words alone cannot prove that it failed, so its outcome is unknown, and its run does not succeed.
import { mapText } from "../../platform/json.ts";
import { type CallRecord, callText, isWrite } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { ToolResult } from "../../core/source.ts";
import { clip, count } from "../../platform/text.ts";
import { failureIn, QUOTED_CHARS } from "./failure-signs.ts";
import type { Run } from "../lifecycle/run.ts";

const SHOWN = 3;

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
    if (!this.looksLikeFailure(record, result)) return undefined;
    const words = this.#failureIn(record, mapText(result, this.#run.mask)) ?? "that it did not succeed";
    const quoted = JSON.stringify(clip(words, QUOTED_CHARS));
    if (++this.#count <= SHOWN) this.#shown.push(`${callText(record)} answered ${quoted}`);
    return quoted;
  }

  looksLikeFailure(record: CallRecord, result: ToolResult): boolean {
    return !result.isError && this.#failureIn(record, result) !== undefined;
  }

  #failureIn(record: CallRecord, result: ToolResult): string | undefined {
    const { servers, apis = [] } = this.#run.generation.config;
    const isOwn = ({ name }: { name: string }): boolean => name === record.tool.server;
    const api = apis.find(isOwn);
    // With an empty list of patterns, the user says that the server sends no failure as a result.
    if ((servers.find(isOwn) ?? api)?.errorPatterns?.length === 0) return undefined;
    return failureIn(result, {
      sent: record.arguments,
      isWrite: isWrite(record),
      hasTypedRecords: api?.kind === "graphql",
    });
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
