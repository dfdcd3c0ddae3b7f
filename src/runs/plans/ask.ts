// Gives a stage's rows all that the user is to see, and then asks about them.
import { CodemodeError } from "../../core/errors.ts";
import type { Approvals } from "../approvals/approvals.ts";
import { planFrom } from "../approvals/wording.ts";
import type { Run } from "../lifecycle/run.ts";
import { addDiffs, addRecords } from "./facts.ts";
import type { StageEnd, StageEnds } from "./more.ts";
import type { Placeholders } from "./placeholders/placeholders.ts";
import { shownOf } from "./placeholders/shown.ts";
import type { Sender } from "./sender.ts";
import type { Step } from "./step.ts";

/** What asking needs of the plan. */
interface Asking {
  run: Run;
  approvals: Approvals;
  placeholders: Placeholders;
  /** All the writes that the run has collected. */
  steps: readonly Step[];
  ends: StageEnds;
  sender: Sender;
}

/** Rejects unless the stage was approved. A dry run keeps the stage as its plan, and asks nobody. */
export async function askAbout(
  stage: Step[],
  end: StageEnd | undefined,
  { run, approvals, placeholders, steps, ends, sender }: Asking,
  signal: AbortSignal,
): Promise<void> {
  const numbers = new Map(stage.flatMap(({ number, call }, at) => (call.apply ? [] : [[number, at + 1]])));
  const numberOf = (write: number): number => numbers.get(write) ?? 0;
  for (const { row, call } of stage) {
    if (call.apply || !call.isOpen) continue;
    // The stage before may have been on its way when this write was collected.
    await placeholders.learn(call.args);
    const shown = shownOf(call.args, placeholders, steps, numberOf);
    run.calls.amend(row, { ...shown, needs: row.needs, key: undefined });
  }
  addRecords(run, stage);
  if (!run.isDry) await sender.beforeAsking(stage, signal);
  addDiffs(run, stage);
  const more = ends.explain(end, numberOf);
  if (!run.isDry) return approvals.ofPlan(stage, signal, more);
  run.more = more;
  run.plan = planFrom(stage.map(({ row }) => row));
  throw new CodemodeError("policy", "This was a dry run, so no write was sent.");
}
