// Why the sending of a plan has paused.
import type { JSX } from "preact";
import { count } from "../../../platform/text.ts";
import type { StaleView } from "../review-views.ts";
import { Text } from "./text.tsx";
import { Value } from "./value.tsx";
import { Name } from "./write-row.tsx";

export function WhatChanged({ stale, writes }: { stale: StaleView; writes: number }): JSX.Element {
  const { read, problem, changes, moreChanges } = stale;
  const side = (word: string, json: string | undefined): JSX.Element => (
    <div class={word}>
      <span class="quiet">{word}</span>
      {json === undefined ? <em class="quiet">not there</em> : <Value json={json} />}
    </div>
  );
  return (
    <div class="stale">
      <p>
        <code>
          <Text text={read} />
        </code>{" "}
        no longer gives what the script read.
      </p>
      {problem !== undefined && (
        <p class="message">
          <Text text={problem} />
        </p>
      )}
      {changes.map(({ field, was, now }) => (
        <div class="changed">
          <Name name={field} />
          {side("was", was)}
          {side("now", now)}
        </div>
      ))}
      {moreChanges !== undefined && (
        <p class="quiet">
          There {moreChanges === 1 ? "is" : "are"} {count(moreChanges, "further change")}.
        </p>
      )}
      {writes > 0 && (
        <p>
          The {count(writes, "write")} below relied on it, and {writes === 1 ? "has" : "have"} not been sent.
          If you skip a write, those that need its result are skipped too.
        </p>
      )}
    </div>
  );
}
