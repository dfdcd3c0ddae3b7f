// Text from a script or a server, drawn so that all of it can be seen, and in its order.
import type { ComponentChildren, JSX } from "preact";
import { RTL } from "../../../platform/direction.ts";
import { spelledOut, spelledOutPieces } from "../../../platform/unseen.ts";

/** A phrase in a script that runs from right to left. It ends at a sign that could part two values, such as a comma. */
const RTL_PHRASE = new RegExp(String.raw`([${RTL}](?:(?:[${RTL}\d .!?-]|\u200C)*[${RTL}])?)`, "u");
const NOTHING: string[] = [];
const patterns = new WeakMap<string[], RegExp>();

export function Text({ text, placeholders }: { text: string; placeholders?: string[] }): JSX.Element {
  const draw = (part: string): ComponentChildren => alternating(spelledOutPieces(part), inOrder, unseen);
  return <>{withPlaceholders(text, placeholders, draw)}</>;
}

/** Marks the parts of `text` that are filled in when the write is sent. */
export function withPlaceholders(
  text: string,
  placeholders: string[] = NOTHING,
  draw: (part: string) => ComponentChildren,
): ComponentChildren {
  if (placeholders.length === 0) return draw(text);
  return alternating(text.split(patternOf(placeholders)), draw, (part) => (
    <mark class="placeholder" title="This is filled in when the write is sent.">
      {draw(part)}
    </mark>
  ));
}

/** Finds each placeholder as it is, and as it stands in JSON text. */
function patternOf(placeholders: string[]): RegExp {
  if (!patterns.has(placeholders)) {
    const forms = new Set(
      placeholders.flatMap((each) => [each, spelledOut(JSON.stringify(each)).slice(1, -1)]),
    );
    const sources = Array.from(forms, (form) => form.replaceAll(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
    patterns.set(placeholders, new RegExp(`(${sources.join("|")})`));
  }
  return patterns.get(placeholders)!;
}

/** A browser would turn round all that stands between two right-to-left phrases, so each is isolated. */
export function inOrder(text: string): ComponentChildren {
  return alternating(
    text.split(RTL_PHRASE),
    (part) => part,
    (phrase) => <bdi dir="rtl">{phrase}</bdi>,
  );
}

export function hasRightToLeft(text: string): boolean {
  return RTL_PHRASE.test(text);
}

export function unseen(escape: string): JSX.Element {
  return (
    <mark class="unseen" title="This stands for a character that cannot be seen.">
      {escape}
    </mark>
  );
}

/** Draws the pieces that `split` gives for a pattern with one group. */
export function alternating(
  pieces: string[],
  between: (piece: string) => ComponentChildren,
  match: (piece: string) => ComponentChildren,
): ComponentChildren {
  if (pieces.length === 1) return between(pieces[0]!);
  return pieces.map((piece, at) => (at % 2 ? match(piece) : piece && between(piece)));
}
