// The writes to one tool. Each row is a grid of its own, so that a change to one makes the browser lay out no other.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { count, formatNumber } from "../../../platform/text.ts";
import type { CellView, WriteGroupView, WriteRow } from "../review-views.ts";
import { Badge } from "./parts.tsx";
import type { Review, Table } from "./review.ts";
import { Text } from "./text.tsx";
import { Field, type Layout, Name, PAIR_CHARS, Row, type Ticking } from "./write-row.tsx";

/** With more columns than this, or wider ones in all, each write's fields are stacked. */
const MAX_COLUMNS = 5;
const MAX_TABLE_CHARS = 150;
const MAX_COLUMN_CHARS = 48;
/** The browser lays out a block of this many rows only once it is near the screen. */
const BLOCK_ROWS = 100;
const MORE_ROWS = 1000;

export function WriteTable(props: {
  table: Table;
  review: Review;
  ticking: Ticking;
  isCall: boolean;
}): JSX.Element {
  const { table, review, ticking, isCall } = props;
  const { group, matching, shown } = table;
  const { tool, isDestructive, common, rows } = group;
  const { layout, widths } = useMemo(() => layoutOf(group, !isCall), [group]);
  const blocks = useMemo(() => blocksOf(shown), [shown]);
  const folded = matching.length - shown.length;
  const amount = count(rows.length, "write");
  return (
    <section class="group" tabIndex={-1}>
      {!isCall && (
        <header>
          {ticking !== "none" && rows.length > 1 && (
            <AllBox
              label={`Send the ${count(matching.length, "write")} to ${tool}`}
              rows={matching}
              review={review}
              ticking={ticking}
            />
          )}
          <h3>
            <code>
              <Text text={tool} />
            </code>
          </h3>
          <span class="quiet">
            {matching.length < rows.length ? `${formatNumber(matching.length)} of ${amount}` : amount}
          </span>
          {isDestructive && <Badge word="destructive" />}
        </header>
      )}
      {common.length > 0 && matching.length > 0 && (
        <div class="common">
          <p class="quiet">The same in each write</p>
          {common.map((cell) => (
            <div class="field">
              <Field cell={cell} placeholders={rows[0]!.placeholders} />
            </div>
          ))}
        </div>
      )}
      {matching.length > 0 && (
        <table class={layout.columns ? "in-columns" : undefined} style={{ "--columns": widths }}>
          {layout.columns && <Heading group={group} layout={layout} />}
          {blocks.map((block) => (
            <Block rows={block} layout={layout} ticking={ticking} review={review} />
          ))}
        </table>
      )}
      {folded > 0 && (
        <button class="link rest" onClick={() => review.showMore(table, MORE_ROWS)}>
          {folded > MORE_ROWS
            ? `Show ${formatNumber(MORE_ROWS)} of the other ${count(folded, "write")}`
            : `Show the other ${count(folded, "write")}`}
        </button>
      )}
    </section>
  );
}

/** It is drawn again only when one of its own rows is skipped or comes back. */
function Block(props: { rows: WriteRow[]; layout: Layout; ticking: Ticking; review: Review }): JSX.Element {
  const { rows, layout, ticking, review } = props;
  const { skipped, tick } = review;
  const skips = rows.map(({ number }) => skipped.has(number) && (skipped.get(number) ?? true)).join();
  return useMemo(
    () => (
      <tbody>
        {rows.map((row) => (
          <Row
            key={row.number}
            row={row}
            layout={layout}
            ticking={ticking}
            isSkipped={skipped.has(row.number)}
            cause={skipped.get(row.number)}
            tick={tick}
          />
        ))}
      </tbody>
    ),
    [rows, layout, ticking, skips],
  );
}

/** A checkbox for many rows. A click on one that is partly ticked ticks them all. */
export function AllBox(props: {
  label?: string;
  rows: WriteRow[];
  review: Review;
  ticking: Ticking;
}): JSX.Element {
  const { label, rows, review, ticking } = props;
  const skipped = useMemo(
    () => rows.filter(({ number }) => review.skipped.has(number)),
    [rows, review.skipped],
  );
  // A row that goes with another cannot be ticked from here, and must not keep the rest from being unticked.
  const canTick = skipped.some(({ number }) => review.skipped.get(number) === undefined);
  return (
    <input
      type="checkbox"
      aria-label={label}
      checked={rows.length > 0 && skipped.length === 0}
      indeterminate={skipped.length > 0 && skipped.length < rows.length}
      disabled={ticking === "closed" || (!canTick && skipped.length === rows.length)}
      onClick={() => review.setSent(rows, canTick)}
    />
  );
}

function Heading({ group, layout }: { group: WriteGroupView; layout: Layout }): JSX.Element {
  return (
    <thead>
      <tr>
        <th scope="col">#</th>
        {layout.hasRecords && (
          <th scope="col">
            <Name name={group.identifiedBy.join(", ") || "record"} />
          </th>
        )}
        {group.columns.map((name) => (
          <th scope="col">
            <Name name={name} />
          </th>
        ))}
        <td />
      </tr>
    </thead>
  );
}

function layoutOf(
  { rows, columns }: WriteGroupView,
  hasNumbers: boolean,
): { layout: Layout; widths?: string } {
  const hasRecords = rows.some(({ ids, label }) => ids.length > 0 || label !== undefined);
  const stacked = { layout: { hasNumbers, hasRecords } };
  if (rows.length === 1 || columns.length > MAX_COLUMNS) return stacked;
  const widest = (least: number, charsOf: (row: WriteRow) => number): number =>
    Math.min(
      rows.reduce((most, row) => Math.max(most, charsOf(row)), least),
      MAX_COLUMN_CHARS,
    );
  const chars = columns.map((column) =>
    widest(column.length, ({ cells }) => charsIn(cells.find(({ name }) => name === column))),
  );
  if (hasRecords)
    chars.unshift(
      widest(6, ({ ids, label = "" }) => ids.reduce((sum, id) => sum + charsIn(id) + 1, label.length)),
    );
  if (chars.length === 0 || chars.reduce((sum, each) => sum + each) > MAX_TABLE_CHARS) return stacked;
  // A short column gets all that it needs, and the long ones share the rest.
  const widths = chars.map((each) => `minmax(${Math.min(each + 3, 11)}ch, ${each + 4}fr)`).join(" ");
  return { layout: { hasNumbers, hasRecords, columns }, widths };
}

function charsIn(cell: CellView | undefined): number {
  if (!cell) return 0;
  const { value, old } = cell;
  if (old === undefined) return value.length;
  const pair = old.length + value.length;
  return (pair > PAIR_CHARS ? Math.max(old.length, value.length) : pair) + 5;
}

function blocksOf(rows: WriteRow[]): WriteRow[][] {
  const length = Math.ceil(rows.length / BLOCK_ROWS);
  return Array.from({ length }, (_, at) => rows.slice(at * BLOCK_ROWS, (at + 1) * BLOCK_ROWS));
}
