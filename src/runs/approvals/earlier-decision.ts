import { isDeepStrictEqual } from "node:util";
import { type CallRecord, type Decision, keyOf } from "../../core/calls.ts";
import { fullName } from "../../core/source.ts";
import { sha256 } from "../../platform/digest.ts";
import { stringifyJson, withShortestNumbers } from "../../platform/json.ts";
import type { Run } from "../lifecycle/run.ts";
import { lastingKey } from "../plans/placeholders/lasting-key.ts";

/**
 * A question outlives its gateway. Its answer holds in the job's next try only for exactly the rows that were asked
 * about and not sent, in the same order and for the same targets. An approval also needs the same credential, since
 * a name with another token may be another person.
 */
export function earlierDecision(rows: CallRecord[], run: Run): Decision | undefined {
  const { calls, spec, generation } = run;
  const last = spec.retry?.last;
  const { decision } = calls.takenUp.get(rows[0]!.id) ?? {};
  if (last?.status !== "interrupted" || !decision?.question) return undefined;
  const hasNewCredential = last.credential !== undefined && last.credential !== spec.admission?.by.credential;
  if (hasNewCredential && decision.verdict === "approved") return undefined;
  const answered = calls.earlier
    .filter(
      (row) =>
        row.run === last.id &&
        row.decision?.question === decision.question &&
        (row.state === "approved" || row.decision?.verdict === "declined"),
    )
    .toSorted((a, b) => (a.place ?? 0) - (b.place ?? 0));
  // Version 1 named a server by a digest of its entry, and had one digest for all of a plan's servers and writes.
  const servers = new Set(rows.map(({ tool }) => tool.server));
  const entries = Array.from(servers, (name) => generation.targetOf(name).entry);
  const writes = rows.map((row) => [
    fullName(row.tool),
    withShortestNumbers(row.arguments),
    row.placeholders,
  ]);
  const ofVersion1 = [entries[0], sha256(stringifyJson([entries, writes]))];
  // Skipped rows are not shown again, so the others may have new numbers.
  const hasSameArguments = (was: CallRecord, row: CallRecord): boolean =>
    was.unfilled && row.unfilled
      ? lastingKey(was, run) === lastingKey(row, run)
      : keyOf(was) === keyOf(row) && isDeepStrictEqual(was.placeholders, row.placeholders);
  const isSame = (was: CallRecord | undefined, row: CallRecord): boolean =>
    was?.id === row.id &&
    hasSameArguments(was, row) &&
    // The user judged the write by the old values that they were shown.
    (!was.before || isDeepStrictEqual(was.before, row.before)) &&
    [row.target, ...ofVersion1].includes(was.target);
  const areSame = answered.length === rows.length && rows.every((row, at) => isSame(answered[at], row));
  return areSame ? decision : undefined;
}
