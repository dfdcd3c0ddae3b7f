import { callerNamesIn, callerNamesOf, type Entry, withCallerValues } from "../../core/caller-values.ts";
import { usageError } from "../../core/errors.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { pastedFault, trimPasted } from "../../platform/pasted.ts";
import { count } from "../../platform/text.ts";

/** The values that `entry` takes, out of what a caller has entered. Throws if one of them could not work. */
export function checkedValues(entry: Entry, given: Record<string, unknown>): Record<string, string> {
  const textOf = (value: unknown): string => (typeof value === "string" ? trimPasted(value) : "");
  const values = Object.fromEntries(callerNamesOf(entry).map((name) => [name, textOf(given[name])]));
  const inHeaders = headerTemplates(entry, values).flatMap(callerNamesIn);
  for (const [name, value] of Object.entries(values)) {
    const fault =
      (value === "" && "is empty. Enter it") ||
      (value.length > FIXED_LIMITS.callerValueChars &&
        `is longer than ${count(FIXED_LIMITS.callerValueChars, "character")}. Paste only the key`) ||
      pastedFault(value, inHeaders.includes(name) ? "header" : "text");
    if (fault) throw usageError(`${name} ${fault}.`);
  }
  return values;
}

/** The entry's texts that are sent in a header as they are. A `user:password` in `security` is encoded first. */
function headerTemplates(entry: Entry, values: Record<string, string>): string[] {
  const headers = entry.transport.type === "stdio" ? [] : Object.values(entry.transport.headers);
  if (!("security" in entry)) return headers;
  const filled = withCallerValues(entry, values).security;
  const keys = Object.entries(entry.security).filter(([scheme]) => !filled[scheme]!.includes(":"));
  return [...headers, ...keys.map(([, template]) => template)];
}
