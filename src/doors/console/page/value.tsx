// A value, drawn from its JSON text. That text is never parsed, so every number keeps its digits.
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count } from "../../../platform/text.ts";
import { alternating, inOrder, unseen, withPlaceholders } from "./text.tsx";

const FOLD = { lines: 12, chars: 800 };
/** Beside a diff, which is easier to read. */
const SHORT_FOLD = { lines: 3, chars: 160 };
/** A fold may have cut off the closing quote. */
const STRING = /("[^"\\]*(?:\\.[^"\\]*)*"?)/;
const ESCAPE = /(\\r\\n|\\u[\da-f]{4}|\\.)/;
const CHARACTER = /\\u[\da-f]{4}|\\.|[^]/gu;
const EDGE_SPACES = /((?<=^") +|(?<! ) +(?="$))/;
const BLANKS: Record<string, [name: string, text: string]> = {
  "\\n": ["lf", "\n"],
  "\\r\\n": ["crlf", "\n"],
  "\\t": ["tab", "\t"],
};

interface Props {
  json: string;
  placeholders?: string[];
  isBrief?: boolean;
  /** Set where the user has unfolded what holds it. */
  isWhole?: boolean;
}

export function Value({ json, placeholders, isBrief, isWhole }: Props): JSX.Element {
  const [isOpen, setIsOpen] = useState(false);
  const fold = useMemo(
    () => (isWhole ? undefined : foldOf(json, isBrief ? SHORT_FOLD : FOLD)),
    [json, isBrief, isWhole],
  );
  const lines = (fold && !isOpen ? json.slice(0, fold.at) : json).split("\n");
  // Where a text of several lines is the whole value, a quote in it cannot be taken for the start of another value.
  const isProse = json.startsWith('"') && isTall(json);
  const draw = (line: string): ComponentChildren => jsonLine(line, placeholders, isProse);
  return (
    <span class="value" dir="ltr">
      {lines.length === 1
        ? draw(lines[0]!)
        : lines.map((line) => (
            <span class="line" style={{ "--indent": `${line.length - line.trimStart().length}ch` }}>
              {draw(line)}
            </span>
          ))}
      {fold && (
        <button class="link fold" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
          {isOpen ? "Show less" : `… Show ${fold.hidden}`}
        </button>
      )}
    </span>
  );
}

export function jsonLine(line: string, placeholders?: string[], isProse = false): ComponentChildren {
  return alternating(
    line.split(STRING),
    (rest) => rest,
    (string) => stringOf(string, placeholders, isProse),
  );
}

/** Whether it takes more than one line, however much room it has. */
export function isTall(json: string): boolean {
  return /\n|\\n/.test(json.replaceAll("\\\\", ""));
}

function stringOf(string: string, placeholders: string[] | undefined, isProse: boolean): ComponentChildren {
  const escapeOf = (escape: string): ComponentChildren => {
    const blank = BLANKS[escape];
    if (blank) return <span class={blank[0]}>{blank[1]}</span>;
    if (escape !== '\\"' && escape !== "\\\\") return unseen(escape);
    return isProse ? escape[1] : escape;
  };
  const draw = (part: string): ComponentChildren => alternating(part.split(ESCAPE), inOrder, escapeOf);
  return alternating(
    string.split(EDGE_SPACES),
    (part) => withPlaceholders(part, placeholders, draw),
    (spaces) => <span class="spaces">{spaces}</span>,
  );
}

/** Where to cut a long value, and what is hidden then. A value that is only a little too long stays whole. */
function foldOf(json: string, most: typeof FOLD): { at: number; hidden: string } | undefined {
  if (json.length <= most.chars && !isTall(json)) return undefined;
  let [lines, chars] = [1, 0];
  let cut: { at: number; lines: number; chars: number } | undefined;
  for (const { 0: character, index } of json.matchAll(CHARACTER)) {
    const isBreak = character === "\n" || character === "\\n";
    if (chars === most.chars || (isBreak && lines === most.lines)) cut ??= { at: index, lines, chars };
    chars++;
    if (isBreak) lines++;
  }
  if (!cut || (lines <= most.lines + 2 && chars <= most.chars * 1.25)) return undefined;
  // The closing quote of a text is no part of it.
  const hidden = count(chars - cut.chars - (json.endsWith('"') ? 1 : 0), "more character");
  const at = json.endsWith("\\r", cut.at) && json.startsWith("\\n", cut.at) ? cut.at - 2 : cut.at;
  return { at, hidden: lines > cut.lines ? `${hidden} in ${count(lines - cut.lines, "line")}` : hidden };
}
