// The writes to one tool as lines: what they share, then a table with a row for each. Long values stand under their row.
// Lines are made as they are asked for, since a host's form takes only the first few.
import { groupsOf, type PlanGroup, type PlannedWrite } from "../../../core/plan.ts";
import { inOrder } from "../../../platform/direction.ts";
import { isObject, type JsonObject, objectFrom, ownValue } from "../../../platform/json.ts";
import { count } from "../../../platform/text.ts";
import { cellText, diffLines, type Field, fieldLines, jsonText, nameText } from "./value-text.ts";

/** A wider cell does not widen its column. */
const COLUMN_CHARS = 60;
/** With more columns a row could not be read across, so each write gets a list. */
const MAX_COLUMNS = 10;
const BELOW = "(below)";
const RECORD = "(record)";

/** What is shown of one write, or of all that the writes share: its own lines, then a block for each long value. */
export interface Part {
  lines: string[];
  blocks: Iterable<string>[];
  /** Set where nothing more of a write follows. */
  endsWrite: boolean;
}

/** As `groupsOf`, with each argument's name ready to show. An object with old values has a column for each field. */
export function shownGroups(plan: PlannedWrite[]): PlanGroup[] {
  const hasNestedOld = ({ before = {} }: PlannedWrite): boolean => Object.values(before).some(isObject);
  const nested = new Set(plan.filter(hasNestedOld).map(({ tool }) => tool));
  return groupsOf(
    plan.map((write) => {
      const fields = fieldsOf(write.arguments, write.before, nested.has(write.tool));
      return {
        ...write,
        arguments: objectFrom(fields.map(({ name, value }) => [name, value])),
        before: objectFrom(fields.flatMap(({ name, old }) => (old === undefined ? [] : [[name, old]]))),
        identifiedBy: write.identifiedBy?.map(nameText),
      };
    }),
  );
}

function fieldsOf(args: JsonObject, before: JsonObject | undefined, opensObjects: boolean): Field[] {
  return Object.entries(args).flatMap(([key, value]) => {
    const [name, old] = [nameText(key), ownValue(before, key)];
    if (!opensObjects || !isObject(value) || Object.keys(value).length === 0) return [{ name, value, old }];
    // Field by field, the reader would not see what the old value has and the new one lacks.
    const isCovered = isObject(old) && Object.keys(old).every((each) => Object.hasOwn(value, each));
    if (old !== undefined && !isCovered) return [{ name, value, old }];
    return fieldsOf(value, old, true).map((field) => ({ ...field, name: `${name}.${field.name}` }));
  });
}

export function toolText(tool: string): string {
  return /^[\w.$-]+$/.test(tool) ? tool : jsonText(tool);
}

export function headingOf({ tool, isDestructive, writes }: PlanGroup): string {
  const which = writes.length === 1 ? ` (#${writes[0]!.number})` : `, ${count(writes.length, "write")}`;
  const notes = writes.length === 1 ? notesOn(writes[0]!) : [];
  return inOrder([toolText(tool) + which, ...(isDestructive ? ["[destructive]"] : []), ...notes].join("  "));
}

/** Only the first `maxRows` writes are laid out, since a host's form has room for no more. */
export function* partsOf(group: PlanGroup, maxRows = Infinity): Generator<Part> {
  const first = group.writes[0]!;
  if (group.writes.length === 1) return yield listed(first, Object.keys(first.arguments), "  ");

  const shared = group.common.map(([name]) => name);
  const hasOneLabel = group.writes.every(({ label }) => label === first.label);
  const isOneRecord = hasOneLabel && group.identifiedBy.length === 0;
  const common = { ...first, label: isOneRecord ? first.label : undefined, diffs: [] };
  yield { ...listed(common, shared, "  "), endsWrite: false };

  const writes = group.writes.slice(0, maxRows);
  const labelled = isOneRecord ? undefined : (group.identifiedBy.at(-1) ?? RECORD);
  const names = [...(labelled === RECORD ? [RECORD] : group.identifiedBy), ...group.columns];
  yield* names.length > MAX_COLUMNS ? listsOf(writes, new Set(names)) : tableOf(writes, names, labelled);
}

function* listsOf(writes: PlannedWrite[], varying: Set<string>): Generator<Part> {
  for (const write of writes) {
    const names = Object.keys(write.arguments).filter((name) => varying.has(name));
    const part = listed(write, names, "    ");
    yield { ...part, lines: [["", `#${write.number}`, ...notesOn(write)].join("  "), ...part.lines] };
  }
}

function* tableOf(writes: PlannedWrite[], names: string[], labelled: string | undefined): Generator<Part> {
  const rows = writes.map((write) => [
    `${write.number}`,
    ...names.map((name) => cellOf(write, name, labelled)),
  ]);
  const header = ["#", ...names];
  const widths = header.map((name, at) =>
    rows.reduce((most, row) => Math.max(most, Math.min(row[at]!.length, COLUMN_CHARS)), name.length),
  );
  const lineOf = (cells: string[]): string =>
    inOrder(["", ...cells.map((cell, at) => cell.padEnd(widths[at] ?? 0))].join("  ").trimEnd());

  yield { lines: [lineOf(header)], blocks: [], endsWrite: false };
  for (const [at, write] of writes.entries()) {
    const line = lineOf([...rows[at]!, ...notesOn(write)]);
    yield { lines: [line], blocks: blocksOf(write, names, "    "), endsWrite: true };
  }
}

/** Arguments one under the other. The short ones come first, so that a long text cannot push them out of sight. */
function listed(write: PlannedWrite, names: string[], indent: string): Part {
  const labelled = names.findLast((name) => write.identifiedBy?.includes(name)) ?? RECORD;
  const lines = [RECORD, ...names].flatMap((name) => {
    const cell = cellOf(write, name, labelled);
    return cell === "" || cell === BELOW ? [] : [inOrder(`${indent}${name}: ${cell}`)];
  });
  return { lines, blocks: blocksOf(write, names, indent), endsWrite: true };
}

/** The record's label stands in the cell that `labelled` names. */
function cellOf(write: PlannedWrite, name: string, labelled: string | undefined): string {
  const field = fieldOf(write, name);
  const short = field && !isInDiff(write, name) ? cellText(field) : undefined;
  const value = field ? [short ?? BELOW] : [];
  const label = name === labelled && write.label !== undefined ? [jsonText(write.label)] : [];
  return [...value, ...label].join(" ");
}

function blocksOf(write: PlannedWrite, names: string[], indent: string): Iterable<string>[] {
  const long = names
    .flatMap((name) => fieldOf(write, name) ?? [])
    .filter((field) => !isInDiff(write, field.name) && cellText(field) === undefined);
  return [
    ...(write.diffs ?? []).map((diff) => diffLines(diff, indent)),
    ...long.map((field) => fieldLines(field, indent)),
  ];
}

/** A placeholder such as "<url of #1>" already tells which write is needed. */
function notesOn({ isUnchanged, needs = [], placeholders = [] }: PlannedWrite): string[] {
  const told = new Set(placeholders.map((each) => Number(/#(\d+)>$/.exec(each)?.[1])));
  const untold = needs.filter((number) => !told.has(number)).map((number) => `#${number}`);
  return [
    ...(isUnchanged ? ["[changes nothing]"] : []),
    ...(untold.length > 0 ? [`[needs ${untold.join(", ")}]`] : []),
  ];
}

function isInDiff({ diffs = [] }: PlannedWrite, name: string): boolean {
  return diffs.some(({ field }) => field?.map(nameText).join(".") === name);
}

function fieldOf(write: PlannedWrite, name: string): Field | undefined {
  const value = ownValue(write.arguments, name);
  return value === undefined ? undefined : { name, value, old: ownValue(write.before, name) };
}
