// The words and fields by which an ordinary result tells of a failure.
import { isObject, type Json, type JsonObject, jsonIn, withRoundedDecimals } from "../../platform/json.ts";
import { tellsOfError } from "../../platform/no-error.ts";
import type { ToolResult } from "../../core/source.ts";

export const QUOTED_CHARS = 120;
/** A read's longer JSON text is data, whatever its keys. A write's may list the hundred rows that were refused. */
const MAX_READ_JSON_CHARS = 4000;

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
const MAY_HOLD_FAILURE = /^\s*\{[^]*?"(?:errors?|ok|success|status)"/;

/** What is known of the call that a result answers. */
export interface Circumstances {
  sent?: JsonObject;
  isWrite?: boolean;
  /** Set where a schema has told refusals from records already, so that a record's `error` is its data. */
  hasTypedRecords?: boolean;
}

/** The words in a result that tell of a failure. */
export function failureIn(
  { content, structuredContent }: ToolResult,
  call: Circumstances = {},
): string | undefined {
  const text = content[0]?.text;
  if (typeof text !== "string") return failureInData(structuredContent, call);
  const opening = text.slice(0, QUOTED_CHARS + 1);
  if (OPENS_WITH_FAILURE.test(opening)) return opening;
  const isParsed = (call.isWrite || text.length <= MAX_READ_JSON_CHARS) && MAY_HOLD_FAILURE.test(text);
  return failureInData(isParsed ? jsonIn(text) : structuredContent, call);
}

function failureInData(
  data: Json | undefined,
  { sent = {}, hasTypedRecords }: Circumstances,
): string | undefined {
  if (!isObject(data)) return undefined;
  const isRecord = (data.id ?? null) !== null;
  if (isRecord && hasTypedRecords) return undefined;
  // A record that gives back what the script stored in it, such as a build's status of "error", has not failed.
  const own = (key: string): Json => {
    const value = withRoundedDecimals(data[key] ?? null);
    return isRecord && holds(sent, key, value) ? null : value;
  };
  const cause = [own("error"), own("errors")].flat().find(isCause);
  const status = own("status");
  // A record's "failed" may be the state of a job or a payment that the call has only looked at.
  const failing = isRecord ? /^error$/i : /^(error|fail|failed|failure)$/i;
  const hasFailed = typeof status === "string" && failing.test(status);
  if (!cause && own("ok") !== false && own("success") !== false && !hasFailed) return undefined;
  const words = [isObject(cause) ? cause.message : cause, data.message].find(
    (each) => typeof each === "string",
  );
  return words ?? "that it did not succeed";
}

/** A number is a count or a measure. Some servers answer every success with `{"code": "ok", "message": ""}`. */
function isCause(error: Json): boolean {
  if (!isObject(error)) return typeof error !== "number" && tellsOfError(error);
  return tellsOfError("code" in error && "message" in error ? [error.code!, error.message!] : error);
}

/** Whether the arguments have this value. Text may stand under another name there, as "state" does for "status". */
function holds(sent: Json, key: string, value: Json): boolean {
  if (typeof sent !== "object" || sent === null) return false;
  return Object.entries(sent).some(
    ([name, item]) =>
      (item === value && (name === key || typeof value === "string")) || holds(item, key, value),
  );
}
