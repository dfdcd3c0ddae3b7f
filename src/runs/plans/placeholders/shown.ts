import type { CallRecord } from "../../../core/calls.ts";
import type { JsonObject } from "../../../platform/json.ts";
import type { Step } from "../step.ts";
import type { Placeholders } from "./placeholders.ts";

export type Shown = Pick<CallRecord, "arguments" | "placeholders" | "needs" | "unfilled">;

/**
 * What a row says of arguments that hold placeholders. `steps` are all the writes that the run has collected, and
 * `numberOf` gives the number under which the user sees one of them.
 */
export function shownOf(
  args: JsonObject,
  known: Placeholders,
  steps: readonly Step[],
  numberOf: (write: number) => number,
): Shown {
  const filled = known.fill(args);
  const { writes, placeholders, ...shown } = known.show(filled, numberOf);
  if (placeholders.length === 0) return { ...shown, placeholders: undefined, unfilled: undefined };
  const rows = new Map(writes.map((number) => [number, steps[number - 1]?.row.id ?? 0]));
  const unfilled = { arguments: filled, rows: Object.fromEntries(rows) };
  return { ...shown, placeholders, needs: [...rows.values()].filter(Boolean), unfilled };
}
