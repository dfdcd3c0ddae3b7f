// A plan as text. Every value is written as JSON, so that none can pass for a line of ours.
import {
  groupsOf,
  moreOf,
  type PlanGroup,
  type PlannedWrite,
  planOf,
  type Stale,
  staleOf,
} from "../../core/plan.ts";
import type { Question } from "../../core/source.ts";
import { stringifyJson } from "../../platform/json.ts";
import { clip, count, printable } from "../../platform/text.ts";

const CELL_CHARS = 200;
/** A wider cell does not widen its column. */
const COLUMN_CHARS = 40;

export interface PlanSetting {
  /** Why further writes may follow. */
  more?: string;
  /** Set where the sending has paused. */
  stale?: Stale;
  /** A sentence on how to leave rows out, where the reader can. It is shown if there are several. */
  howToSkip?: string;
  /** Each tool gets a share of this room, so that none goes unnamed. */
  limit?: { chars: number; whereToSeeAll: string };
}

/** All of a question, for a terminal, which has room for it. */
export function questionText(question: Question, howToSkip?: string): string {
  const plan = planOf(question);
  return plan
    ? planText(plan, { more: moreOf(question), stale: staleOf(question), howToSkip })
    : question.message;
}

export function planText(plan: PlannedWrite[], { limit }: PlanSetting = {}): string {
  const groups = groupsOf(plan);
  const isFitting = !limit || (plan.length < limit.chars && planText(plan).length <= limit.chars);
  const room = isFitting ? Infinity : limit.chars / groups.length;
  const lines = groups.flatMap((group) => groupLines(group, room));
  const title = `A script wants to make ${count(plan.length, "write")}${plan.length > 1 ? ", in the order of their numbers" : ""}:`;
  const rest = isFitting
    ? []
    : ["", `This plan is too long to show whole: … marks what is left out. ${limit.whereToSeeAll}`];
  return printable([title, ...lines, ...rest].join("\n"));
}

function groupLines(group: PlanGroup, room: number): string[] {
  const { tool, isDestructive, common, writes } = group;
  const columns = [...group.identifiedBy, ...group.columns];
  const rows = writes.map((write) => ({
    write,
    cells: columns.map((name) =>
      Object.hasOwn(write.arguments, name) ? stringifyJson(write.arguments[name]) : "",
    ),
  }));
  const short = (cell: string): string => (room === Infinity ? cell : clip(cell, CELL_CHARS));
  const table = [
    ["#", ...columns.map(nameText)],
    ...rows.map(({ write, cells }) => [`${write.number}`, ...cells.map(short)]),
  ];
  const widest = (at: number): number => table.reduce((most, row) => Math.max(most, row[at]!.length), 0);
  const widths = table[0]!.map((_, at) => Math.min(widest(at), COLUMN_CHARS));
  const lineOf = (row: string[]): string =>
    ["", ...row.map((cell, at) => cell.padEnd(widths[at]!))].join("  ").trimEnd();
  const isSingle = rows.length === 1;
  const heading = `${nameText(tool)}${isSingle ? ` (#${rows[0]?.write.number})` : `, ${count(rows.length, "write")}`}`;
  const lines = ["", isDestructive ? `${heading}  [destructive]` : heading];

  let left = room;
  const add = (line: string): boolean => (left -= line.length + 1) >= 0 && lines.push(line) > 0;
  const head = [
    ...common.map(([name, value]) => `  ${nameText(name)}: ${short(stringifyJson(value))}`),
    ...(isSingle ? [] : [lineOf(table[0]!)]),
  ];
  const linesOf = ({ diffs = [] }: PlannedWrite, at: number): string[] => [
    ...(isSingle ? [] : [lineOf(table[at + 1]!)]),
    ...diffs.flatMap(({ title, lines: changes }) => [
      `    ${title}`,
      ...changes.map((line) => `    | ${short(line)}`),
    ]),
  ];
  const shown = head.every(add) ? rows.findIndex(({ write }, at) => !linesOf(write, at).every(add)) : 0;
  return shown < 0
    ? lines
    : [...lines, `  … ${count(rows.length - shown, "write is", "writes are")} not shown in full`];
}

function nameText(name: string): string {
  return /^[\w.$-]+$/.test(name) ? name : JSON.stringify(name);
}
