// A question outlives its gateway. Its answer holds in the job's next try only for exactly the rows that were
// asked about and not sent, in the same order and for the same targets.
import { isDeepStrictEqual } from "node:util";
import type { CallRecord, Decision } from "../../core/calls.ts";
import { fullName } from "../../core/source.ts";
import { sha256 } from "../../platform/digest.ts";
import { stringifyJson } from "../../platform/json.ts";
import { keyOf } from "../../ledger/keys.ts";
import type { Run } from "../lifecycle/run.ts";

export function earlierDecision(rows: CallRecord[], { calls, spec, generation }: Run): Decision | undefined {
  const last = spec.retry?.last;
  const { decision } = calls.takenUp.get(rows[0]!.id) ?? {};
  if (last?.status !== "interrupted" || !decision?.question) return undefined;
  const answered = calls.earlier.filter(
    (row) =>
      row.run === last.id &&
      row.decision?.question === decision.question &&
      (row.state === "approved" || row.decision?.verdict === "declined"),
  );
  // Version 1 named a server by a digest of its entry, and had one digest for all of a plan's servers and writes.
  const entries = [...new Set(rows.map(({ tool }) => tool.server))].map(
    (name) => generation.targetOf(name).entry,
  );
  const writes = rows.map((row) => [fullName(row.tool), row.arguments, row.placeholders]);
  const ofVersion1 = [entries[0], sha256(stringifyJson([entries, writes]))];
  const isSame = (was: CallRecord | undefined, row: CallRecord): boolean =>
    was?.id === row.id &&
    keyOf(was) === keyOf(row) &&
    isDeepStrictEqual(was.placeholders, row.placeholders) &&
    [row.target, ...ofVersion1].includes(was.target);
  return answered.length === rows.length && rows.every((row, at) => isSame(answered[at], row))
    ? decision
    : undefined;
}
