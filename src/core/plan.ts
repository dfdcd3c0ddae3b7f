import { isObject, type Json, type JsonObject, stringifyJson } from "../platform/json.ts";
import { grouped } from "../platform/maps.ts";
import type { Question } from "./source.ts";

/** One write of a plan, as the user is shown it. */
export type PlannedWrite = {
  /** Its place in the order of sending, from 1. */
  number: number;
  tool: string;
  isDestructive: boolean;
  arguments: JsonObject;
  /** The parts of its arguments that are filled in at sending, such as "<url of #1>". */
  placeholders?: string[];
  /** Edits of text whose both sides are known. Each line starts with "+", "-", "@" or a space. */
  diffs?: { title: string; lines: string[] }[];
};

/** The writes to one tool. */
export interface PlanGroup {
  tool: string;
  isDestructive: boolean;
  /** The arguments that all of them share, as JSON. */
  common: [name: string, value: string][];
  columns: string[];
  /** A cell is JSON, or empty where that write lacks the argument. */
  rows: { write: PlannedWrite; cells: string[] }[];
}

export function planOf({ approval }: Question): PlannedWrite[] | undefined {
  return isObject(approval) && Array.isArray(approval.plan) ? (approval.plan as PlannedWrite[]) : undefined;
}

export function groupsOf(plan: PlannedWrite[]): PlanGroup[] {
  const byTool = grouped(plan.map((write) => [write.tool, write]));
  return Array.from(byTool, ([tool, writes]) => {
    const cellOf = (value: Json | undefined): string => (value === undefined ? "" : stringifyJson(value));
    const cells = writes.map(
      (write) => new Map(Object.entries(write.arguments).map(([name, value]) => [name, cellOf(value)])),
    );
    const names = [...new Set(cells.flatMap((row) => [...row.keys()]))];
    const columns = names.filter((name) => cells.some((row) => row.get(name) !== cells[0]?.get(name)));
    const varying = new Set(columns);
    return {
      tool,
      isDestructive: writes.some((write) => write.isDestructive),
      common: [...(cells[0] ?? [])].filter(([name]) => !varying.has(name)),
      columns,
      rows: writes.map((write, at) => ({ write, cells: columns.map((name) => cells[at]?.get(name) ?? "") })),
    };
  });
}
