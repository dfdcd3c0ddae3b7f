import type { Run } from "../lifecycle/run.ts";
import { describeWrites } from "../records/describe.ts";
import { differ } from "./diffs/differ.ts";
import { diffMasker, maskedBefore } from "./masked-facts.ts";
import type { Step } from "./step.ts";

type Shown = Pick<Step, "row" | "call" | "found">;

/** Gives the rows of calls that the user is about to see their records' names, old values and diffs. */
export function addFacts(run: Run, steps: Shown[]): void {
  addRecords(run, steps);
  addDiffs(run, steps);
}

export function addRecords(run: Run, steps: Shown[]): void {
  const calls = steps.filter(({ call }) => !call.apply);
  const records = describeWrites(
    run,
    calls.map(({ row }) => row),
  );
  for (const step of calls) step.found = records.get(step.row);
}

/** This comes last, since it also masks the old values. */
export function addDiffs(run: Run, steps: Shown[]): void {
  const diffsOf = differ(run.calls, run.generation.settings.maxNesting);
  const { mask } = run;
  const maskDiff = diffMasker(run.generation.config.secrets);
  for (const { row } of steps.filter(({ call }) => !call.apply)) {
    // A diff is made from the true old value, so that a line which stays is not shown as changed.
    const diffs = diffsOf(row).map(maskDiff);
    if (diffs.length > 0) run.calls.amend(row, { diffs });
    if (row.before) run.calls.amend(row, { before: maskedBefore(row.before, row.arguments ?? {}, mask) });
  }
}
