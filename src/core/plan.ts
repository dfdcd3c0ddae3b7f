import { isObject, type Json, type JsonObject, stringifyJson } from "../platform/json.ts";
import { grouped } from "../platform/maps.ts";
import type { Question } from "./source.ts";

export type Diff = {
  title: string;
  /**
   * A hunk opens with `@@ -40,3 +40,4 @@`, or with `@@` alone where its place is not known. Its lines start with "+", "-"
   * or a space. A line that starts with "\" is a sentence of ours, such as that the line ends change.
   */
  lines: string[];
  /** The path of the argument whose old and new text it stands for. Both need not be shown beside it. */
  field?: string[];
};

/** What a person is told of a write, beside its tool and its arguments. Its row in the ledger holds the same. */
export type WriteFacts = {
  /** The parts of its arguments that are filled in at sending, such as "<url of #1>". */
  placeholders?: string[];
  /** Edits of text whose both sides are known. */
  diffs?: Diff[];
  /** The arguments that say which record it changes, where the run has read that record. */
  identifiedBy?: string[];
  /** The name of that record. */
  label?: string;
  /** What that record holds in place of each argument, where that is known. It is nested as the arguments are. */
  before?: JsonObject;
  /** Set where the record already holds all that the write would set. */
  isUnchanged?: true;
};

/** One write of a plan, as the user is shown it. */
export type PlannedWrite = WriteFacts & {
  /** Its place in the order of sending, from 1. */
  number: number;
  tool: string;
  isDestructive: boolean;
  arguments: JsonObject;
  /** The numbers of the writes whose results it needs. It is skipped with any of them. */
  needs?: number[];
};

/** A read that an approved plan relied on, and that gives something else now. */
export type Stale = {
  /** The call, such as `api.get(id=2)`. */
  read: string;
  /** A field is a path such as `milestone.title`. A value is left out where the record lacks the field. */
  changes: { field: string; was?: Json; now?: Json }[];
  /** How many further changes there are. */
  moreChanges?: number;
  /** A sentence in place of `changes`, as where the read fails now. */
  problem?: string;
};

/** The writes to one tool. Each of their arguments is in `common`, `identifiedBy` or `columns`. */
export interface PlanGroup {
  tool: string;
  isDestructive: boolean;
  /** The arguments that all of them share, and that have no old value to show. */
  common: [name: string, value: Json][];
  /** The arguments that tell their records apart. A record's label stands beside these. */
  identifiedBy: string[];
  columns: string[];
  writes: PlannedWrite[];
}

export function planOf({ approval }: Question): PlannedWrite[] | undefined {
  return isObject(approval) && Array.isArray(approval.plan) ? (approval.plan as PlannedWrite[]) : undefined;
}

/** Why further writes may follow those of this plan. */
export function moreOf({ approval, more }: Question): string | undefined {
  return approval && typeof more === "string" ? more : undefined;
}

/** Set where the sending of a plan has paused. The question's plan then has only the writes that relied on the read. */
export function staleOf({ approval }: Question): Stale | undefined {
  return isObject(approval) && isObject(approval.stale) ? (approval.stale as Stale) : undefined;
}

/** Each row's number in its plan, and those of the rows that it needs. Without `numbers`, they count from 1. */
export function numbered(
  rows: readonly { id: number; needs?: number[] }[],
  numbers?: number[],
): { number: number; needs: number[] }[] {
  const numberById = new Map(rows.map(({ id }, at) => [id, numbers?.[at] ?? at + 1]));
  return rows.map(({ id, needs = [] }) => ({
    number: numberById.get(id)!,
    needs: needs.flatMap((needed) => numberById.get(needed) ?? []),
  }));
}

/** The numbers in `skip`, and those of the writes that need one of them. A write needs only earlier ones. */
export function withDependents(
  plan: readonly Pick<PlannedWrite, "number" | "needs">[],
  skip: Iterable<number>,
): Set<number> {
  const skipped = new Set(skip);
  for (const { number, needs = [] } of plan) if (needs.some((each) => skipped.has(each))) skipped.add(number);
  return skipped;
}

export function groupsOf(plan: PlannedWrite[]): PlanGroup[] {
  const byTool = grouped(plan.map((write) => [write.tool, write]));
  return Array.from(byTool, ([tool, writes]) => groupOf(tool, writes));
}

function groupOf(tool: string, writes: PlannedWrite[]): PlanGroup {
  const texts = writes.map(
    (write) => new Map(Object.entries(write.arguments).map(([name, value]) => [name, stringifyJson(value)])),
  );
  const names = [...new Set(texts.flatMap((row) => [...row.keys()]))];
  const withOldValue = new Set(writes.flatMap(({ before = {} }) => Object.keys(before)));
  const identifying = new Set(writes.flatMap(({ identifiedBy = [] }) => identifiedBy));
  const differs = (name: string): boolean => texts.some((row) => row.get(name) !== texts[0]!.get(name));
  const varying = new Set(names.filter((name) => withOldValue.has(name) || differs(name)));
  const isId = (name: string): boolean => identifying.has(name) && !withOldValue.has(name);
  return {
    tool,
    isDestructive: writes.some((write) => write.isDestructive),
    common: Object.entries(writes[0]!.arguments).filter(([name]) => !varying.has(name)),
    identifiedBy: [...varying].filter(isId),
    columns: [...varying].filter((name) => !isId(name)),
    writes,
  };
}
