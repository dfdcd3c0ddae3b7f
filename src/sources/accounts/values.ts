import { callerNamesIn, callerNamesOf, type Entry, withCallerValues } from "../../core/caller-values.ts";
import { usageError } from "../../core/errors.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { pastedFault, trimPasted } from "../../platform/pasted.ts";
import { count } from "../../platform/text.ts";

const FORBIDDEN_IN_HEADERS = /[^\t -~\x80-\xFF]/;

/** The values that `entry` takes, out of what a caller has entered. Throws if one of them could not work. */
export function checkedValues(entry: Entry, given: Record<string, unknown>): Record<string, string> {
  const textOf = (value: unknown): string => (typeof value === "string" ? trimPasted(value) : "");
  const values = Object.fromEntries(callerNamesOf(entry).map((name) => [name, textOf(given[name])]));
  const fault = faultIn(entry, values);
  if (fault) throw usageError(`${fault}.`);
  return values;
}

/** What is wrong with the first value that could not be entered today. Earlier versions stored values unchecked. */
export function faultIn(entry: Entry, values: Record<string, string>): string | undefined {
  const inHeaders = namesInHeaders(entry, values);
  for (const name of callerNamesOf(entry)) {
    const value = values[name] ?? "";
    const fault =
      (value === "" && "is empty. Enter it") ||
      (value.length > FIXED_LIMITS.callerValueChars &&
        `is longer than ${count(FIXED_LIMITS.callerValueChars, "character")}. Paste only the key`) ||
      pastedFault(value, inHeaders.includes(name) ? "header" : "text");
    if (fault) return `${name} ${fault}`;
  }
  return undefined;
}

export function hasAllValues(entry: Entry, values: Record<string, string>): boolean {
  return callerNamesOf(entry).every((name) => Object.hasOwn(values, name));
}

/** Why no request can be made with these stored values. One that is only doubtful may work, so it is still used. */
export function whyUnsendable(entry: Entry, values: Record<string, string>): string | undefined {
  if (!hasAllValues(entry, values)) return undefined;
  const name = namesInHeaders(entry, values).find((each) => FORBIDDEN_IN_HEADERS.test(values[each]!));
  return name && `The stored ${name} ${pastedFault(values[name]!, "header")}.`;
}

function namesInHeaders(entry: Entry, values: Record<string, string>): string[] {
  return headerTemplates(entry, values).flatMap(callerNamesIn);
}

/** The entry's texts that are sent in a header as they are. A `user:password` in `security` is encoded first. */
function headerTemplates(entry: Entry, values: Record<string, string>): string[] {
  const headers = entry.transport.type === "stdio" ? [] : Object.values(entry.transport.headers);
  if (!("security" in entry)) return headers;
  const filled = withCallerValues(entry, values).security;
  const keys = Object.entries(entry.security).filter(([scheme]) => !filled[scheme]!.includes(":"));
  return [...headers, ...keys.map(([, template]) => template)];
}
