// A plan or a single call as text, for a terminal or a host's form. Nothing in it is invisible, and no text of a script's
// or a server's can pass for a line of ours.
import { cautionsOf, summaryOf, summaryText } from "../../../core/plan-summary.ts";
import {
  moreOf,
  type PlanGroup,
  type PlannedWrite,
  planOf,
  type Stale,
  staleOf,
} from "../../../core/plan.ts";
import type { Question } from "../../../core/source.ts";
import { inOrder } from "../../../platform/direction.ts";
import { clip, count } from "../../../platform/text.ts";
import { spelledOut } from "../../../platform/unseen.ts";
import { firstLines, fittedLines, ROW_CHARS, sizeOf } from "./fitted-text.ts";
import { headingOf, partsOf, shownGroups, toolText } from "./group-text.ts";
import { fieldLines, jsonText } from "./value-text.ts";

/** A sentence may quote a line of the script, or a server's error. */
const SENTENCE_CHARS = 500;

interface PlanSetting {
  /** The sentences that say that further writes may follow, and why. */
  more?: string;
  /** Set where the sending has paused. */
  stale?: Stale;
  /** A sentence on how to leave rows out, where the reader can. It is shown if there are several. */
  howToSkip?: string;
  /** The text is then no longer than `chars`, and says what it leaves out. */
  limit?: { chars: number; whereToSeeAll: string };
}

/** All of a question, for a terminal, which has room for it. */
export function questionText(question: Question, howToSkip?: string): string {
  const plan = planOf(question);
  if (!plan) return question.message;
  return planText(plan, { more: moreOf(question), stale: staleOf(question), howToSkip });
}

export function planText(plan: PlannedWrite[], setting: PlanSetting = {}): string {
  const { stale, limit } = setting;
  const groups = shownGroups(plan);
  const changes = stale ? [...staleLines(stale)] : [];
  const title = stale ? reliedText(plan) : summaryText(summaryOf(plan));
  const closing = closingLines(plan, groups, setting);

  const chars = limit?.chars ?? Infinity;
  const whole = firstLines(
    tableLines(groups, chars / ROW_CHARS),
    chars - sizeOf([...changes, title, ...closing]),
  );
  if (whole.isWhole || !limit) return [...changes, title, ...whole.lines, ...closing].join("\n");

  const first = firstLines(changes, chars / 3);
  const head = [...first.lines, ...(first.isWhole ? [] : ["  …", ""]), title];
  const foot = [
    "",
    `This plan is too long to show whole: … marks what is left out. ${limit.whereToSeeAll}`,
    ...closing,
  ];
  return [...head, ...fittedLines(groups, chars - sizeOf([...head, ...foot])), ...foot].join("\n");
}

/** A call that is asked about by itself. */
export function singleCallText(write: PlannedWrite): string {
  const title = [`A script wants to call ${toolText(write.tool)}.`, ...cautionsOf(summaryOf([write]))];
  return [inOrder(title.join(" ")), ...bodyLines(shownGroups([write])[0]!)].join("\n");
}

function* tableLines(groups: PlanGroup[], maxRows: number): Generator<string> {
  for (const group of groups) {
    yield* ["", headingOf(group)];
    yield* bodyLines(group, maxRows);
  }
}

function* bodyLines(group: PlanGroup, maxRows?: number): Generator<string> {
  for (const { lines, blocks } of partsOf(group, maxRows)) {
    yield* lines;
    for (const block of blocks) yield* block;
  }
}

function* staleLines({ read, changes, moreChanges, problem }: Stale): Generator<string> {
  yield sentence(`Sending has paused, since this read no longer gives what the script saw: ${read}`);
  if (problem !== undefined) yield sentence(`  ${problem}`);
  for (const { field, was, now } of changes) {
    const name = /^[\w .$[\]-]+$/.test(field) ? field : jsonText(field);
    if (was !== undefined && now !== undefined) yield* fieldLines({ name, old: was, value: now }, "  ");
    else if (was !== undefined) yield* fieldLines({ name: `${name} (now gone)`, value: was }, "  ");
    else yield* fieldLines({ name: `${name} (added)`, value: now ?? null }, "  ");
  }
  if (moreChanges) yield `  and ${count(moreChanges, "more change")}`;
  yield "";
}

function reliedText(plan: PlannedWrite[]): string {
  const relied = `${count(plan.length, "write")} relied on it, and ${plan.length === 1 ? "has" : "have"} not been sent.`;
  return [relied, ...cautionsOf(summaryOf(plan))].join(" ");
}

function closingLines(plan: PlannedWrite[], groups: PlanGroup[], { more, howToSkip }: PlanSetting): string[] {
  const asShown = groups.flatMap(({ writes }) => writes);
  const lines: string[] = [];
  if (asShown.some(({ number }, at) => number !== plan[at]!.number))
    lines.push("The writes are sent in the order of their numbers.");
  if (more !== undefined) lines.push(sentence(more));
  if (howToSkip !== undefined && plan.length > 1) {
    lines.push(howToSkip);
    if (plan.some(({ needs }) => needs))
      lines.push("A write that needs the result of a skipped one is skipped too.");
  }
  return lines.length > 0 ? ["", ...lines] : [];
}

function sentence(text: string): string {
  return inOrder(clip(spelledOut(text).replaceAll("\n", String.raw`\n`), SENTENCE_CHARS));
}
