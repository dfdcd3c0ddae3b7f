import type { Run } from "../lifecycle/run.ts";
import { describeWrites } from "../records/describe.ts";
import { differ } from "./diffs/differ.ts";
import { diffMasker, maskedBefore } from "./masked-facts.ts";
import type { Step } from "./step.ts";

/** Gives the rows of calls that the user is about to see their records' names, old values and diffs. */
export function addFacts(run: Run, steps: Pick<Step, "row" | "call" | "found">[]): void {
  const calls = steps.filter(({ call }) => !call.apply);
  const records = describeWrites(
    run,
    calls.map(({ row }) => row),
  );
  const diffsOf = differ(run.calls, run.generation.settings.maxNesting);
  const { mask } = run;
  const maskDiff = diffMasker(run.generation.config.secrets);
  for (const step of calls) {
    const { row } = step;
    step.found = records.get(row);
    // A diff is made from the true old value, so that a line which stays is not shown as changed.
    const diffs = diffsOf(row).map(maskDiff);
    if (diffs.length > 0) run.calls.amend(row, { diffs });
    if (row.before) run.calls.amend(row, { before: maskedBefore(row.before, row.arguments ?? {}, mask) });
  }
}
