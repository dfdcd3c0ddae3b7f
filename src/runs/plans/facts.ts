import type { Run } from "../lifecycle/run.ts";
import { describeWrites } from "../records/describe.ts";
import { differ } from "./diffs/differ.ts";
import type { Step } from "./step.ts";

/** Gives the rows of calls that the user is about to see their records' names, old values and diffs. */
export function addFacts(run: Run, steps: Pick<Step, "row" | "call" | "found">[]): void {
  const calls = steps.filter(({ call }) => !call.apply);
  const records = describeWrites(
    run,
    calls.map(({ row }) => row),
  );
  const diffsOf = differ(run.calls, run.generation.settings.maxNesting);
  for (const step of calls) {
    const { row } = step;
    step.found = records.get(row);
    const diffs = diffsOf(row);
    if (diffs.length > 0) run.calls.amend(row, { diffs });
  }
}
