// Why the sending of a plan has paused.
import type { JSX } from "preact";
import { count } from "../../../platform/text.ts";
import type { StaleView } from "../review-views.ts";
import { Text } from "./text.tsx";
import { Value } from "./value.tsx";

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
          <span class="name">
            <Text text={field} />
          </span>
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
          {writes === 1
            ? "The write below relied on it, and has"
            : `The ${count(writes, "write")} below relied on it, and have`}{" "}
          not been sent. The old values there are those that the script read. If you skip a write, those that
          need its result are skipped too.
        </p>
      )}
    </div>
  );
}
