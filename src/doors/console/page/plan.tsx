// A plan, or one call, laid out for review: a summary, a filter, and a table for each tool.
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { count, formatNumber } from "../../../platform/text.ts";
import type { ReviewView } from "../review-views.ts";
import { useLive } from "./api.ts";
import { Code } from "./code.tsx";
import { Problem } from "./parts.tsx";
import type { QuickFilter, Review } from "./review.ts";
import { WhatChanged } from "./stale.tsx";
import { Text } from "./text.tsx";
import type { Ticking } from "./write-row.tsx";
import { AllBox, WriteTable } from "./write-table.tsx";
import "./review.css";
import "./values.css";

export function Plan(props: {
  asked: ReviewView;
  run: string;
  review: Review;
  ticking: Ticking;
}): JSX.Element {
  const { asked, run, review, ticking } = props;
  const [showsScript, setShowsScript] = useState(false);
  const tables = useRef<HTMLDivElement>(null);
  const goTo = (at: number): void => {
    const table = tables.current!.children[at] as HTMLElement;
    table.scrollIntoView();
    table.focus({ preventScroll: true });
  };
  const isCall = asked.kind === "call";
  return (
    <>
      {asked.stale && <WhatChanged stale={asked.stale} writes={review.rows.length} />}
      <div class="overview">
        {!isCall &&
          asked.groups.map(({ tool, rows, isDestructive }, at) => (
            <button class={isDestructive ? "chip bad" : "chip"} onClick={() => goTo(at)}>
              {formatNumber(rows.length)} ×{" "}
              <code>
                <Text text={tool} />
              </code>
              {isDestructive && " · destructive"}
            </button>
          ))}
        <button class="link" aria-expanded={showsScript} onClick={() => setShowsScript(!showsScript)}>
          {showsScript ? "Hide the script" : "Show the script"}
        </button>
      </div>
      {showsScript && <Script run={run} />}
      {asked.more !== undefined && (
        <p class="notice message">
          <Text text={asked.more} />
        </p>
      )}
      {review.rows.length > 1 && <Toolbar review={review} ticking={ticking} />}
      <div
        ref={tables}
        style={{ "--digits": String(review.rows.at(-1)?.number).length }}
        class={`tables ticking-${ticking}`}
      >
        {review.tables.map((table) => (
          <WriteTable table={table} review={review} ticking={ticking} isCall={isCall} />
        ))}
      </div>
    </>
  );
}

function Script({ run }: { run: string }): JSX.Element {
  const { data, error } = useLive<{ code: string }>(`runs/${run}/script`, () => false);
  return data ? <Code text={data.code} /> : <Problem error={error} />;
}

function Toolbar({ review, ticking }: { review: Review; ticking: Ticking }): JSX.Element {
  const { rows, tables, filter, setFilter, skipped } = review;
  const matching = useMemo(() => tables.flatMap((table) => table.matching), [tables]);
  const unchanged = useMemo(() => rows.filter(({ isUnchanged }) => isUnchanged), [rows]);
  const destructive = useMemo(() => rows.filter(({ isDestructive }) => isDestructive), [rows]);
  const quick = (only: QuickFilter, name: string, amount: number): JSX.Element | false =>
    (amount > 0 || (only === "skipped" && ticking !== "none")) && (
      <button
        class="chip"
        aria-pressed={filter.only === only}
        onClick={() => setFilter({ ...filter, only: filter.only === only ? undefined : only })}
      >
        {name} {formatNumber(amount)}
      </button>
    );
  const isFiltered = matching.length < rows.length;
  const all = count(rows.length, "write");
  return (
    <div class="toolbar">
      <div>
        <input
          type="search"
          aria-label="Filter the writes"
          placeholder="Filter by tool, name or value"
          value={filter.text}
          onInput={({ currentTarget }) => setFilter({ ...filter, text: currentTarget.value })}
        />
        {quick("destructive", "Destructive", destructive.length)}
        {quick("unchanged", "No change", unchanged.length)}
        {quick("skipped", "Skipped", skipped.size)}
      </div>
      <div>
        {ticking !== "none" && (
          <label>
            <AllBox rows={matching} review={review} ticking={ticking} />
            {isFiltered ? "Send those that match" : `Send all ${all}`}
          </label>
        )}
        {ticking === "open" && unchanged.length > 0 && (
          <button class="link" onClick={() => review.setSent(unchanged, false)}>
            Skip those that change nothing
          </button>
        )}
        <span class="quiet" aria-live="polite">
          {isFiltered
            ? `The filter shows ${formatNumber(matching.length)} of ${all}.`
            : "They are sent in the order of their numbers."}
        </span>
      </div>
    </div>
  );
}
