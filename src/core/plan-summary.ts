// What a plan comes to, in the same words on a terminal, in a host's form and on the console's page.
import { count, formatNumber } from "../platform/text.ts";
import type { PlannedWrite } from "./plan.ts";

interface PlanSummary {
  writes: number;
  destructive: number;
  unchanged: number;
}

export function summaryOf(plan: readonly Pick<PlannedWrite, "isDestructive" | "isUnchanged">[]): PlanSummary {
  return {
    writes: plan.length,
    destructive: plan.filter(({ isDestructive }) => isDestructive).length,
    unchanged: plan.filter(({ isUnchanged }) => isUnchanged).length,
  };
}

/** "A script wants to make 38 writes. 1 may destroy something." */
export function summaryText(summary: PlanSummary): string {
  return [`A script wants to make ${count(summary.writes, "write")}.`, ...cautionsOf(summary)].join(" ");
}

/** The sentences of `summaryText` after the first. */
export function cautionsOf({ writes, destructive, unchanged }: PlanSummary): string[] {
  const subject = (amount: number): string => (writes === 1 ? "It" : formatNumber(amount));
  const cautions: string[] = [];
  if (destructive > 0) cautions.push(`${subject(destructive)} may destroy something.`);
  if (unchanged > 0)
    cautions.push(`${subject(unchanged)} ${unchanged === 1 ? "changes" : "change"} nothing.`);
  return cautions;
}
