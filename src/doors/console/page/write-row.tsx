// One write in its table: its record, its fields as old and new, and its diffs.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { CellView, WriteRow } from "../review-views.ts";
import { DiffView } from "./diff.tsx";
import { Badge } from "./parts.tsx";
import type { Review } from "./review.ts";
import { Text } from "./text.tsx";
import { isTall, jsonLine, Value } from "./value.tsx";

/** An old and a new value that are longer together stand one above the other. */
export const PAIR_CHARS = 44;

/** "closed" keeps the boxes in their places after the answer. */
export type Ticking = "none" | "open" | "closed";

export interface Layout {
  hasNumbers: boolean;
  hasRecords: boolean;
  /** Left out where the fields are stacked at any width. */
  columns?: string[];
}

interface Props {
  row: WriteRow;
  layout: Layout;
  ticking: Ticking;
  isSkipped: boolean;
  /** The skipped write whose result this one needs. */
  cause?: number;
  tick: Review["tick"];
}

/** It is drawn again only when its own state changes, since a table may show thousands. */
export function Row(props: Props): JSX.Element {
  const { row, layout, ticking, isSkipped, cause } = props;
  return useMemo(() => rowOf(props), [row, layout, ticking, isSkipped, cause]);
}

function rowOf({ row, layout, ticking, isSkipped, cause, tick }: Props): JSX.Element {
  const { number, label, ids, cells, diffs, placeholders, isUnchanged } = row;
  const inColumns = layout.columns?.map((column) => cells.find(({ name }) => name === column)) ?? cells;
  return (
    <tr class={isSkipped ? "skipped" : undefined}>
      {layout.hasNumbers && (
        <th scope="row">
          <label>
            {ticking !== "none" && (
              <input
                type="checkbox"
                aria-label={`Send write ${number}`}
                checked={!isSkipped}
                disabled={ticking === "closed" || cause !== undefined}
                onClick={({ currentTarget, shiftKey }) => tick(row, currentTarget.checked, shiftKey)}
              />
            )}
            {`#${number}`}
          </label>
        </th>
      )}
      {layout.hasRecords && (
        <td class="record">
          {ids.map((cell) => (
            <span class="id">
              <Name name={cell.name} /> <Value json={cell.value} placeholders={placeholders} />
            </span>
          ))}
          {label !== undefined && (
            <bdi class="label" dir="ltr">
              <Text text={label} />
            </bdi>
          )}
        </td>
      )}
      {inColumns.map((cell) => (
        <td class="field">
          {cell && <Field cell={cell} placeholders={placeholders} isBrief={Boolean(diffs)} />}
        </td>
      ))}
      <td class="state">
        {isSkipped && <Badge word="skipped" />}
        {isUnchanged && <Badge word="no change" />}
      </td>
      {cause !== undefined && <td class="below quiet">It needs the result of #{cause}, which is skipped.</td>}
      {diffs && (
        <td class="below">
          {diffs.map((diff) => (
            <DiffView diff={diff} placeholders={placeholders} />
          ))}
        </td>
      )}
    </tr>
  );
}

export function Name({ name }: { name: string }): JSX.Element {
  return <span class="name">{jsonLine(name)}</span>;
}

export function Field(props: { cell: CellView; placeholders?: string[]; isBrief?: boolean }): JSX.Element {
  const { cell, placeholders, isBrief } = props;
  const { name, value, old, isSame, isInDiff } = cell;
  const next = <Value json={value} placeholders={placeholders} isBrief={isBrief} />;
  const shown = (): JSX.Element => {
    if (isInDiff) return <span class="quiet">See the change below.</span>;
    if (old === undefined) return next;
    if (!isSame) return <Change old={old} next={value} placeholders={placeholders} isBrief={isBrief} />;
    return (
      <span class="kept">
        {next} <small>as before</small>
      </span>
    );
  };
  return (
    <>
      <Name name={name} />
      {shown()}
    </>
  );
}

function Change(props: {
  old: string;
  next: string;
  placeholders?: string[];
  isBrief?: boolean;
}): JSX.Element {
  const { old, next, placeholders, isBrief } = props;
  const isLong = old.length + next.length > PAIR_CHARS || isTall(old) || isTall(next);
  return (
    <span class={isLong ? "change long" : "change"}>
      <del>
        <Value json={old} isBrief={isBrief} />
      </del>{" "}
      <span class="to">
        <span role="img" aria-label="becomes">
          →
        </span>
        <ins>
          <Value json={next} placeholders={placeholders} isBrief={isBrief} />
        </ins>
      </span>
    </span>
  );
}
