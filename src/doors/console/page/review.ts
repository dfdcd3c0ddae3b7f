// What the user has done with a plan's rows: which they look at, and which they skip.
// The two are kept apart, so that filtering and folding never change what is approved.
import { useCallback, useMemo, useRef, useState } from "preact/hooks";
import { spelledOut } from "../../../platform/unseen.ts";
import type { CellView, WriteGroupView, WriteRow } from "../review-views.ts";

const FIRST_ROWS = 200;

export type QuickFilter = "destructive" | "unchanged" | "skipped";

export interface Filter {
  text: string;
  only?: QuickFilter;
}

export interface Table {
  group: WriteGroupView;
  /** The rows that pass the filter. */
  matching: WriteRow[];
  /** Those of them that are not folded away. */
  shown: WriteRow[];
}

export interface Review {
  /** In the order of sending. */
  rows: WriteRow[];
  tables: Table[];
  filter: Filter;
  setFilter(filter: Filter): void;
  showMore(table: Table, amount: number): void;
  /** The number of each skipped row. One that needs a skipped row has that row's number as its value. */
  skipped: Map<number, number | undefined>;
  setSent(rows: WriteRow[], isSent: boolean): void;
  /** With `isRange`, also the rows between this one and the one that was clicked before. */
  tick(row: WriteRow, isSent: boolean, isRange: boolean): void;
}

/** `keepsSkips` is false once someone else has answered, since the marks here are then not what happened. */
export function useReview(groups: WriteGroupView[] | undefined, keepsSkips: boolean): Review {
  const rows = useMemo(
    () => (groups ?? []).flatMap((group) => group.rows).toSorted((a, b) => a.number - b.number),
    [groups],
  );
  const [unticked, setUnticked] = useState<ReadonlySet<number>>(new Set());
  const skipped = useMemo(() => skipsOf(keepsSkips ? rows : [], unticked), [rows, unticked, keepsSkips]);
  const setSent = useCallback((changed: WriteRow[], isSent: boolean): void => {
    setUnticked((last) => {
      const next = new Set(last);
      for (const { number } of changed) next[isSent ? "delete" : "add"](number);
      return next;
    });
  }, []);

  const [filter, setFilter] = useState<Filter>({ text: "" });
  const [limits, setLimits] = useState<ReadonlyMap<WriteGroupView, number>>(new Map());
  // This does not follow `skipped`, so that a row stays under the pointer when it is ticked.
  const matches = useMemo(
    () => (groups ?? []).map((group) => ({ group, matching: matchesIn(group, filter, skipped) })),
    [groups, filter],
  );
  const tables = useMemo(
    () =>
      matches.map((each) => ({
        ...each,
        shown: each.matching.slice(0, limits.get(each.group) ?? FIRST_ROWS),
      })),
    [matches, limits],
  );

  const latest = useRef<{ tables: Table[]; clicked?: WriteRow }>({ tables }).current;
  latest.tables = tables;
  const tick = useCallback((row: WriteRow, isSent: boolean, isRange: boolean): void => {
    const shown = latest.tables.flatMap((table) => table.shown);
    const [from, to] = [shown.indexOf(latest.clicked ?? row), shown.indexOf(row)];
    latest.clicked = row;
    setSent(isRange && from >= 0 ? shown.slice(Math.min(from, to), Math.max(from, to) + 1) : [row], isSent);
  }, []);

  return {
    rows,
    tables,
    filter,
    setFilter(next) {
      setFilter(next);
      // Each key would otherwise draw thousands of rows again.
      setLimits(new Map());
    },
    showMore: ({ group, shown }, amount) => setLimits(new Map(limits).set(group, shown.length + amount)),
    skipped,
    setSent,
    tick,
  };
}

function skipsOf(rows: WriteRow[], unticked: ReadonlySet<number>): Review["skipped"] {
  const skipped: Review["skipped"] = new Map();
  for (const { number, needs } of rows) {
    const cause = needs?.find((needed) => skipped.has(needed));
    if (cause !== undefined || unticked.has(number)) skipped.set(number, cause);
  }
  return skipped;
}

/** A row matches if it holds each word of the filter. A word such as "#12" also finds the row with that number. */
function matchesIn(group: WriteGroupView, { text, only }: Filter, skipped: Review["skipped"]): WriteRow[] {
  const words = text.toLowerCase().match(/\S+/g) ?? [];
  const ofAllRows = searchText(group, () => [group.tool, ...group.common.flatMap(textsOf)]);
  const wanted = words.map(formsOf).filter((forms) => !forms.some((form) => ofAllRows.includes(form)));
  return group.rows.filter((row) => {
    const is = {
      destructive: row.isDestructive,
      unchanged: row.isUnchanged,
      skipped: skipped.has(row.number),
    };
    if (only && !is[only]) return false;
    return wanted.every((forms) =>
      forms.some((form) => form === `#${row.number}` || rowText(row).includes(form)),
    );
  });
}

/** A word as it was typed, and as it would stand in JSON text. */
function formsOf(word: string): string[] {
  return [...new Set([word, spelledOut(JSON.stringify(word)).slice(1, -1)])];
}

function rowText(row: WriteRow): string {
  return searchText(row, () => [
    row.label ?? "",
    ...[...row.ids, ...row.cells].flatMap(textsOf),
    ...(row.diffs ?? []).flatMap(({ lines }) => lines),
  ]);
}

function textsOf({ name, value, old = "" }: CellView): string[] {
  return [name, value, old];
}

const searchTexts = new WeakMap<object, string>();

function searchText(owner: object, parts: () => string[]): string {
  if (!searchTexts.has(owner)) searchTexts.set(owner, spelledOut(parts().join("\n")).toLowerCase());
  return searchTexts.get(owner)!;
}
