import { isSkipped } from "../../core/calls.ts";
import type { Run } from "../lifecycle/run.ts";
import type { Plan } from "../plans/plan.ts";
import type { EarlierSkips } from "../plans/skips/earlier-skips.ts";

/** The parts of the gate that only some runs need. Each is loaded for the first such run. */
export interface GateParts {
  Plan?: typeof Plan;
  EarlierSkips?: typeof EarlierSkips;
}

/** Most runs may need a plan, and `import()` takes time even for a module that is loaded. */
let loadedPlan: typeof Plan | undefined;

export async function gatePartsFor(run: Run): Promise<GateParts> {
  const parts: GateParts = {};
  if (run.isPlanned) {
    loadedPlan ??= (await import("../plans/plan.ts")).Plan;
    parts.Plan = loadedPlan;
  }
  if (run.calls.earlier.some(isSkipped))
    parts.EarlierSkips = (await import("../plans/skips/earlier-skips.ts")).EarlierSkips;
  return parts;
}
