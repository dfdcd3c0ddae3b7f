// Lays out a plan, or one call, as the tables of the review page.
import { moreOf, type PlanGroup, type PlannedWrite, planOf, type Stale, staleOf } from "../../core/plan.ts";
import type { Question } from "../../core/source.ts";
import { isObject, type Json, mapText, masked, stringifyJson } from "../../platform/json.ts";
import { masker } from "../../platform/mask.ts";
import { spelledOut } from "../../platform/unseen.ts";
import { shownGroups } from "../../runs/plans/text/group-text.ts";
import { nameText } from "../../runs/plans/text/value-text.ts";
import { areEqual } from "../../runs/records/fields.ts";
import type { Desk } from "./desk.ts";
import type { CellView, ReviewView, StaleView, WriteGroupView } from "./review-views.ts";

/** A list or an object that is no longer than this stays on one line. */
const LINE_CHARS = 60;

type Mask = (text: string) => string;

/** Gives nothing for a question that is no approval. */
export function reviewOf({ gateway }: Desk, question: Question): ReviewView | undefined {
  const { approval, requestedSchema } = question;
  const mask = masker(gateway.config.secrets);
  const tablesOf = (writes: PlannedWrite[]): WriteGroupView[] =>
    shownGroups(writes)
      .map((group) => groupView(group, mask))
      .toSorted((a, b) => Number(b.isDestructive) - Number(a.isDestructive));

  const plan = planOf(question);
  if (plan) {
    const [more, stale] = [moreOf(question), staleOf(question)];
    return {
      kind: "plan",
      groups: tablesOf(plan),
      more: more && mask(more),
      stale: stale && staleView(stale, mask),
      mayAllowForRun: more !== undefined && !stale,
    };
  }
  if (!isObject(approval) || typeof approval.tool !== "string") return undefined;
  const groups = tablesOf([{ ...approval, number: 1 } as PlannedWrite]);
  return { kind: "call", tool: mask(approval.tool), groups, mayAllowForRun: requestedSchema !== undefined };
}

function groupView(group: PlanGroup, mask: Mask): WriteGroupView {
  const { tool, isDestructive, writes } = group;
  // A write that stands alone shares nothing, so its row has all of its arguments.
  const isAlone = writes.length === 1;
  const shared = new Map(isAlone ? [] : group.common);
  const identifiedBy = isAlone
    ? (writes[0]!.identifiedBy ?? []).filter((name) => !group.columns.includes(name))
    : group.identifiedBy;
  const rows = writes.map((write) => {
    const { number, label, isUnchanged, needs, placeholders, diffs, before = {} } = write;
    const inDiffs = new Set(diffs?.flatMap(({ field }) => (field ? field.map(nameText).join(".") : [])));
    const cellOf = (name: string): CellView => ({
      name: mask(name),
      value: valueText(write.arguments[name]!, mask),
      ...(Object.hasOwn(before, name) && {
        old: valueText(before[name]!, mask),
        isSame: areEqual(before[name]!, write.arguments[name]!),
      }),
      ...(inDiffs.has(name) && { isInDiff: true }),
    });
    const names = Object.keys(write.arguments).filter((name) => !shared.has(name));
    return {
      number,
      isDestructive: write.isDestructive,
      isUnchanged,
      needs,
      ...mapText({ label, placeholders, diffs }, mask),
      ids: names.filter((name) => identifiedBy.includes(name)).map(cellOf),
      cells: names.filter((name) => !identifiedBy.includes(name)).map(cellOf),
    };
  });
  return {
    ...mapText({ tool, identifiedBy, columns: group.columns }, mask),
    isDestructive,
    common: Array.from(shared, ([name, value]) => ({ name: mask(name), value: valueText(value, mask) })),
    rows,
  };
}

function staleView({ changes, ...rest }: Stale, mask: Mask): StaleView {
  const textOf = (value?: Json): string | undefined => (value === undefined ? value : valueText(value, mask));
  return {
    ...mapText(rest, mask),
    changes: changes.map(({ field, was, now }) => ({
      field: mask(field),
      was: textOf(was),
      now: textOf(now),
    })),
  };
}

function valueText(value: Json, mask: Mask): string {
  return spelledOut(laidOut(masked(value, mask)));
}

function laidOut(value: Json): string {
  if (typeof value !== "object" || value === null) return stringifyJson(value);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = Array.isArray(value)
    ? value.map(laidOut)
    : Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${laidOut(item)}`);
  const line = `${open}${items.join(", ")}${close}`;
  if (line.length <= LINE_CHARS && !line.includes("\\n") && !line.includes("\n")) return line;
  return `${open}\n  ${items.join(",\n").replaceAll("\n", "\n  ")}\n${close}`;
}
