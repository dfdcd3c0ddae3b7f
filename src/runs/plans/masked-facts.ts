// Old values and diffs quote what a server or a file holds, which the user never passed. They go to terminals and to
// hosts' forms, whose programs may not know the config's secrets. So those are hidden before the row keeps them.
import type { Diff } from "../../core/plan.ts";
import { isObject, type Json, type JsonObject, masked, objectFrom } from "../../platform/json.ts";
import { masker } from "../../platform/mask.ts";
import { areEqual } from "../records/fields.ts";

/** A shorter line of a secret, such as a brace, would garble other text. */
const MIN_LINE_CHARS = 16;

/** A diff shows a secret of several lines, such as a private key, line by line and often only in part. */
export function diffMasker(secrets: readonly string[]): (diff: Diff) => Diff {
  const parts = secrets.flatMap((secret) => secret.split("\n").map((line) => line.trim()));
  const mask = masker([...secrets, ...parts.filter((line) => line.length >= MIN_LINE_CHARS)]);
  const maskLine = (line: string): string => (/^[-+ ]/.test(line) ? line[0]! + mask(line.slice(1)) : line);
  return (diff) => ({ ...diff, lines: diff.lines.map(maskLine) });
}

/** Masking must not make a field look changed that is not, nor the other way round. */
export function maskedBefore(
  before: JsonObject,
  args: JsonObject,
  mask: (text: string) => string,
): JsonObject | undefined {
  const hide = (old: Json, given: Json | undefined): Json | undefined => {
    if (given === undefined) return masked(old, mask);
    // The arguments show this very value.
    if (areEqual(old, given)) return old;
    if (isObject(old) && isObject(given) && Object.keys(old).length > 0)
      return maskedBefore(old, given, mask);
    const hidden = masked(old, mask);
    return areEqual(hidden, given) ? undefined : hidden;
  };
  const entries = Object.entries(before).flatMap(([key, old]) => {
    const isGiven = Object.hasOwn(args, key);
    const hidden = hide(old, isGiven ? args[key] : undefined);
    return hidden === undefined ? [] : [[isGiven ? key : mask(key), hidden] as const];
  });
  return entries.length > 0 ? objectFrom(entries) : undefined;
}
