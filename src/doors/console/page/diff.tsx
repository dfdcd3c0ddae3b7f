// An edit of text, with its line numbers and its changed words.
import { diffWordsWithSpace } from "diff";
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Diff } from "../../../core/plan.ts";
import { count } from "../../../platform/text.ts";
import { hasRightToLeft, Text } from "./text.tsx";

const FIRST_LINES = 60;
/** Two lines that differ in more words than this are easier to read unmarked. */
const MAX_WORD_EDITS = 40;
const HUNK = /^@@ -(\d+),\d+ \+(\d+),\d+ @@/;

interface Line {
  kind: "added" | "removed" | "same" | "place" | "remark";
  text: string;
  oldNumber?: number;
  newNumber?: number;
  /** The line that it replaces, or that replaces it. */
  other?: string;
}

export function DiffView({ diff, placeholders }: { diff: Diff; placeholders?: string[] }): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  const lines = useMemo(() => paired(numbered(diff.lines)), [diff]);
  const shown = showsAll ? lines : lines.slice(0, FIRST_LINES);
  const amountOf = (wanted: Line["kind"]): number => lines.filter(({ kind }) => kind === wanted).length;
  const [added, removed] = [amountOf("added"), amountOf("removed")];
  const hasNumbers = lines.some(({ oldNumber, newNumber }) => oldNumber ?? newNumber);
  return (
    <figure class={hasNumbers ? "diff numbered" : "diff"}>
      <figcaption>
        <span>
          <Text text={diff.title.replace(/:$/, "")} />
        </span>
        {added + removed > 0 && <span>{`${count(added, "line")} added, ${removed} removed`}</span>}
      </figcaption>
      {shown.map((line) => (
        <LineView line={line} placeholders={placeholders} />
      ))}
      {shown.length < lines.length && (
        <button class="link" onClick={() => setShowsAll(true)}>
          … Show {count(lines.length - shown.length, "more line")}
        </button>
      )}
    </figure>
  );
}

function LineView({ line, placeholders }: { line: Line; placeholders?: string[] }): JSX.Element {
  const { kind, text, oldNumber, newNumber } = line;
  if (kind === "place" || kind === "remark")
    return (
      <div class={kind}>
        <Text text={text} />
      </div>
    );
  const Tag = ({ added: "ins", removed: "del", same: "span" } as const)[kind];
  return (
    <div class={kind}>
      <span class="number">{oldNumber}</span>
      <span class="number">{newNumber}</span>
      <span class="sign">{{ added: "+", removed: "−", same: "" }[kind]}</span>
      <Tag class="value">{wordsOf(line, placeholders)}</Tag>
    </div>
  );
}

function wordsOf({ kind, text, other }: Line, placeholders: string[] | undefined): ComponentChildren {
  const whole = <Text text={text} placeholders={placeholders} />;
  // Marks would cut a placeholder in two, and would take a right-to-left phrase apart.
  if (other === undefined || hasRightToLeft(text) || placeholders?.some((each) => text.includes(each)))
    return whole;
  const [before, after] = kind === "added" ? [other, text] : [text, other];
  const parts = diffWordsWithSpace(before, after, { maxEditLength: MAX_WORD_EDITS });
  if (!parts?.some(({ added, removed, value }) => !added && !removed && value.trim())) return whole;
  return parts
    .filter(({ added, removed }) => (kind === "added" ? !removed : !added))
    .map(({ added, removed, value }) => (
      <span class={added || removed ? "word" : undefined}>
        <Text text={value} />
      </span>
    ));
}

function numbered(lines: string[]): Line[] {
  let next: { old: number; new: number } | undefined;
  let hunks = 0;
  return lines.flatMap((line): Line | [] => {
    const [sign, text] = [line[0], line.slice(1)];
    if (sign === "\\") return { kind: "remark", text: text.trim() };
    if (sign === "@") {
      const place = HUNK.exec(line);
      next = place ? { old: Number(place[1]), new: Number(place[2]) } : undefined;
      if (!line.startsWith("@@")) return { kind: "place", text: line };
      return hunks++ === 0 ? [] : { kind: "place", text: "⋯" };
    }
    return {
      kind: sign === "+" ? "added" : sign === "-" ? "removed" : "same",
      text,
      oldNumber: next && sign !== "+" ? next.old++ : undefined,
      newNumber: next && sign !== "-" ? next.new++ : undefined,
    };
  });
}

/** Pairs each removed line with the added one that takes its place. */
function paired(lines: Line[]): Line[] {
  let removed: Line[] = [];
  let added = 0;
  for (const line of lines) {
    if (line.kind === "added") {
      const old = removed[added++];
      if (old) [old.other, line.other] = [line.text, old.text];
      continue;
    }
    if (line.kind !== "removed" || added > 0) [removed, added] = [[], 0];
    if (line.kind === "removed") removed.push(line);
  }
  return lines;
}
