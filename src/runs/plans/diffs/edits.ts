// Edits that a call gives as an old and a new piece of text, and where in a file they fall.
import { isObject, isText, type Json } from "../../../platform/json.ts";
import { CONTEXT_LINES } from "../../../platform/line-diff.ts";

export interface Edit {
  /** Where its new text stands in the arguments. */
  path: string[];
  oldText: string;
  newText: string;
}

/** The lines around an edit, before and after it, and the whole file after it. */
interface Placed {
  before: string;
  after: string;
  firstLine: number;
  whole: string;
}

/** `oldText` with `newText`, `old_string` with `new_string`, at any depth. */
export function editsIn(value: Json, path: string[] = []): Edit[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, item]) => {
    const twin = `new${name.slice(3)}`;
    const newText = isObject(value) && name.startsWith("old") ? value[twin] : undefined;
    if (isText(item) && isText(newText)) return [{ path: [...path, twin], oldText: item, newText }];
    return editsIn(item, [...path, name]);
  });
}

/** Undefined unless the old text occurs exactly once. Servers differ in what they do otherwise. */
export function placed(text: string, { oldText, newText }: Edit): Placed | undefined {
  const start = text.indexOf(oldText);
  if (oldText === "" || start < 0 || text.includes(oldText, start + 1)) return undefined;
  const end = start + oldText.length;
  const above = text.slice(0, start).split("\n");
  const linesAbove = above.slice(-CONTEXT_LINES - 1);
  const head = linesAbove.join("\n");
  const tail = new RegExp(`^(?:[^\\n]*\\n?){${CONTEXT_LINES + 1}}`).exec(text.slice(end))![0];
  return {
    before: head + oldText + tail,
    after: head + newText + tail,
    firstLine: above.length - linesAbove.length + 1,
    whole: text.slice(0, start) + newText + text.slice(end),
  };
}
