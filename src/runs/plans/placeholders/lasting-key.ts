import { callKey, type CallRecord, keyOf } from "../../../core/calls.ts";
import type { Proposal } from "../../lifecycle/run-calls.ts";
import type { Run } from "../../lifecycle/run.ts";
import { Placeholders } from "./placeholders.ts";

/**
 * Like `keyOf`, but a placeholder names its write by the row's id, since its number in a plan may differ between tries.
 * `nameOf` can give another id in its place.
 */
export function lastingKey(
  row: Proposal & Pick<CallRecord, "run">,
  run: Run,
  nameOf = (id: number): number => id,
): string | undefined {
  let args = row.arguments;
  if (row.unfilled) {
    const { arguments: unfilled, rows } = row.unfilled;
    const placeholders = new Placeholders(run, () => undefined, row.run);
    args = placeholders.show(unfilled, (write) => nameOf(rows[write] ?? 0)).arguments;
  }
  if (!args) return keyOf(row);
  // None may be left out of a call.
  const given = Object.entries(args).filter(([, value]) => value !== null);
  return callKey(row.tool, Object.fromEntries(given), row.files);
}
