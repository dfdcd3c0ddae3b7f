// Many servers report a failure as an ordinary result. The script gets such a result untouched, and the reply
// names the call, so that a loop over thirty inserts cannot hide the one that failed.
import { isObject, type Json, jsonIn } from "../../platform/json.ts";
import { type CallRecord, callText } from "../../core/calls.ts";
import type { ToolResult } from "../../core/source.ts";
import { clip, count } from "../../platform/text.ts";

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
  #count = 0;

  check(record: CallRecord, result: ToolResult): void {
    const words = result.isError ? undefined : failureIn(result);
    if (words === undefined || ++this.#count > SHOWN) return;
    this.#shown.push(`${callText(record)} answered ${JSON.stringify(clip(words, QUOTED_CHARS))}`);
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
  const { error, errors, ok, success, status, message } = data;
  const cause = [error, Array.isArray(errors) ? errors[0] : undefined].find(
    (each) => (typeof each === "string" && each !== "") || (isObject(each) && Object.keys(each).length > 0),
  );
  if (!cause && ok !== false && success !== false && status !== "error") return undefined;
  const words = [isObject(cause) ? cause.message : cause, message].find((each) => typeof each === "string");
  return words ?? "that it did not succeed";
}
