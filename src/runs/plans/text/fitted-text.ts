// A plan that is too long for a host's form. Each tool gets a share of the room, and what is left out is counted.
// Tools that may destroy something get their room first, and their writes that are left out are named by number.
import type { PlanGroup, PlannedWrite } from "../../../core/plan.ts";
import { clip, count, formatNumber } from "../../../platform/text.ts";
import { rangesOf } from "../../../core/answers.ts";
import { headingOf, partsOf, toolText } from "./group-text.ts";

const NAME_CHARS = 140;
const NUMBERS_CHARS = 60;
/** The room that is kept for the line on what is left out. */
const REST_CHARS = NUMBERS_CHARS + 50;
/** A tool with less room than this is only named. */
const GROUP_CHARS = NAME_CHARS + REST_CHARS + 10;
/** The least that is shown of a long value, and the most of one line. */
const VALUE_CHARS = 240;
/** No row of a table is shorter. */
export const ROW_CHARS = 4;

export function fittedLines(groups: PlanGroup[], chars: number): string[] {
  const byRisk = groups.toSorted((a, b) => Number(b.isDestructive) - Number(a.isDestructive));
  const hasRoomForAll = groups.length * GROUP_CHARS <= chars;
  const tables = byRisk.slice(0, hasRoomForAll ? groups.length : Math.floor(chars / 3 / GROUP_CHARS));
  const names = namesOf(byRisk.slice(tables.length), chars - tables.length * GROUP_CHARS);

  // The short ones come first, and leave to the others what they do not use.
  let left = chars - sizeOf(names);
  const bySize = tables
    .map((group) => ({ group, size: sizeOf(groupLines(group, left)) }))
    .toSorted((a, b) => a.size - b.size);
  const shown = new Map<PlanGroup, string[]>();
  for (const { group } of bySize) {
    const lines = groupLines(group, left / (tables.length - shown.size));
    shown.set(group, lines);
    left -= sizeOf(lines);
  }
  return [...groups.flatMap((group) => shown.get(group) ?? []), ...names];
}

/** The first lines that fit into `chars`. At most one further line is taken from `all`. */
export function firstLines(all: Iterable<string>, chars: number): { lines: string[]; isWhole: boolean } {
  const lines: string[] = [];
  let left = chars;
  for (const line of all) {
    left -= line.length + 1;
    if (left < 0) return { lines, isWhole: false };
    lines.push(line);
  }
  return { lines, isWhole: true };
}

export function sizeOf(lines: string[]): number {
  return lines.reduce((sum, line) => sum + line.length + 1, 0);
}

function groupLines(group: PlanGroup, chars: number): string[] {
  const lines = ["", clipMiddle(headingOf(group))];
  const room = chars - sizeOf(lines) - REST_CHARS;
  let left = room;
  let shown = 0;
  for (const part of partsOf(group, chars / ROW_CHARS)) {
    const own = part.lines.map((line) => clip(line, VALUE_CHARS));
    const share = (room / group.writes.length - sizeOf(own)) / part.blocks.length;
    const blocks = part.blocks.flatMap((block) => startOf(block, Math.max(share, VALUE_CHARS)));
    const taken = firstLines([...own, ...blocks], left);
    lines.push(...taken.lines);
    left -= sizeOf(taken.lines);
    if (!taken.isWhole) break;
    if (part.endsWrite) shown++;
  }
  const rest = group.writes.slice(shown);
  if (rest.length === 0) return lines;
  const which = group.isDestructive ? `: ${numbersOf(rest)}` : "";
  return [...lines, `  … ${count(rest.length, "write is", "writes are")} not shown in full${which}`];
}

function startOf(block: Iterable<string>, chars: number): string[] {
  const mark = "    …";
  const { lines, isWhole } = firstLines(block, chars - sizeOf([mark]));
  return isWhole ? lines : [...lines, mark];
}

/** The end of a heading is kept, since it says whether the tool may destroy something. */
function clipMiddle(heading: string): string {
  const half = NAME_CHARS / 2;
  return heading.length <= NAME_CHARS ? heading : clip(heading, half) + heading.slice(-half);
}

function namesOf(groups: PlanGroup[], chars: number): string[] {
  if (groups.length === 0) return [];
  const title = ["", "Writes to these tools are not shown:"];
  const names = groups.map(({ tool, isDestructive, writes }) => {
    const name = clip(toolText(tool), NAME_CHARS);
    return isDestructive ? `  ${name} ${numbersOf(writes)}  [destructive]` : `  ${name} ×${writes.length}`;
  });
  const { lines } = firstLines(names, chars - sizeOf(title) - 2 * REST_CHARS);
  const rest = groups.slice(lines.length);
  if (rest.length === 0) return [...title, ...lines];
  const destructive = rest.flatMap(({ writes }) => writes.filter(({ isDestructive }) => isDestructive));
  const numbers = numbersOf(destructive);
  const caution = `, with ${count(destructive.length, "write")} that may destroy something: ${numbers}`;
  return [
    ...title,
    ...lines,
    `  … and ${count(rest.length, "more tool")}${destructive.length > 0 ? caution : ""}`,
  ];
}

/** "#2, #5-7 and 40 more" */
function numbersOf(writes: PlannedWrite[]): string {
  const ranges = rangesOf(writes.map(({ number }) => number));
  const texts = ranges.map(([from, to]) => (from === to ? `#${from}` : `#${from}-${to}`));
  const { lines } = firstLines(texts, NUMBERS_CHARS / 2);
  const more = ranges.slice(lines.length).reduce((sum, [from, to]) => sum + to - from + 1, 0);
  return lines.join(", ") + (more > 0 ? ` and ${formatNumber(more)} more` : "");
}
