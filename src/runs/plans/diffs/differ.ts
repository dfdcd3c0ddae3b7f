// The edits of text in writes, where both sides are known. A diff has true line numbers or none.
import { type CallRecord, isWrite } from "../../../core/calls.ts";
import type { Diff } from "../../../core/plan.ts";
import { isObject, isText, type Json, stringOf } from "../../../platform/json.ts";
import { lineDiff, TOO_LARGE } from "../../../platform/line-diff.ts";
import type { RunCalls } from "../../lifecycle/run-calls.ts";
import { type Edit, editsIn, placed } from "./edits.ts";
import { CONTENT, type Known, KnownTexts } from "./known-texts.ts";

/** A shorter text of one line is easier to read as `old -> new`. */
const LONG_CHARS = 100;
/** Each stage of a run looks back over no more sent writes than this, so that many stages take linear time. */
const RECENT_WRITES = 100;
const REPLACES_TEXT = /write|save|(^|_)put|update|create_?file/i;
const APPENDS = /^(a$|append)/i;
const MAKES_FOLDER = /(create|make|mk)_?(dir|folder)/i;

/** Gives a function that finds a write's diffs. Call that for each write of a stage, in the order of sending. */
export function differ(
  calls: Pick<RunCalls, "inTime" | "all">,
  maxNesting: number,
): (write: CallRecord) => Diff[] {
  const texts = new KnownTexts(maxNesting);
  for (const call of recent(calls.inTime)) {
    if (!isWrite(call)) {
      if (call.state === "done") texts.noteRead(call);
    } else if (call.state === "done") follow(call, texts);
    else texts.forgetAll();
  }
  // A server may know a file that the script itself has changed by another path.
  if (!texts.isEmpty) for (const row of calls.all) if (row.isFileChange) texts.noteOther(row);
  return (write) =>
    follow(write, texts)
      .map(diffOf)
      .filter(({ lines }) => lines.length > 0);
}

interface Change {
  path: string[];
  before: string;
  after: string;
  firstLine: number | "unknown";
  /** What `before` is, where it does not come from the write's own record or arguments. */
  source?: string;
  /** Set where the diff can stand in place of the argument. */
  isWhole?: boolean;
}

/** Gives the changes that the write makes, and notes what it leaves in its file. */
function follow(write: CallRecord, texts: KnownTexts): Change[] {
  const { tool, arguments: args = {}, placeholders } = write;
  const edits = editsIn(args);
  const name = contentArgumentOf(write);
  const content = name === undefined ? undefined : args[name];
  const ofFields = changedFields(write.before, args, []);

  if (edits.length > 0) {
    const { changes, text } = applied(edits, texts.of(write));
    texts.noteWrite(write, placeholders ? undefined : text);
    return [...changes, ...ofFields];
  }
  if (name === undefined || !isText(content)) {
    if (!MAKES_FOLDER.test(tool.name)) texts.noteOther(write);
    return ofFields;
  }
  const known = texts.of(write);
  texts.noteWrite(write, placeholders ? undefined : content);
  // An old value may come from a later look at the file than the run's own calls had.
  const old = write.before?.[name];
  if (!known || (isText(old) && old !== known.text) || !isLong(known.text, content)) return ofFields;
  // The user may skip the earlier write, and must then see all that this one sends.
  const { text: before, source, isWritten } = known;
  const change: Change = { path: [name], before, after: content, firstLine: 1, source, isWhole: !isWritten };
  return [change, ...ofFields.filter(({ path }) => path[0] !== name)];
}

/** The argument that takes the place of all of a file's text. */
function contentArgumentOf({ tool, arguments: args = {} }: CallRecord): string | undefined {
  const appends = args.append === true || APPENDS.test(stringOf(args.mode));
  return REPLACES_TEXT.test(tool.name) && !appends
    ? Object.keys(args).find((key) => CONTENT.test(key))
    : undefined;
}

/** Each edit applies to what the one before it has left. */
function applied(edits: Edit[], known: Known | undefined): { changes: Change[]; text: string | undefined } {
  let text = known?.text;
  const changes = edits.map((edit): Change => {
    const { path, oldText, newText } = edit;
    const place = text === undefined ? undefined : placed(text, edit);
    // Some servers rewrite a file's line ends as they edit it, and some read "$&" as a pattern.
    text = place && !place.whole.includes("\r") && !/\$[$&'`]/.test(newText) ? place.whole : undefined;
    if (!place) return { path, before: oldText, after: newText, firstLine: "unknown" };
    return {
      path,
      before: place.before,
      after: place.after,
      firstLine: place.firstLine,
      source: known?.source,
    };
  });
  return { changes, text };
}

function changedFields(old: Json | undefined, value: Json, path: string[]): Change[] {
  if (isText(old) && isText(value))
    return isLong(old, value) ? [{ path, before: old, after: value, firstLine: 1, isWhole: true }] : [];
  if (!isObject(old) || !isObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    Object.hasOwn(old, key) ? changedFields(old[key], item, [...path, key]) : [],
  );
}

function diffOf({ path, before, after, firstLine, source, isWhole }: Change): Diff {
  const title = `Change to ${JSON.stringify(path.join("."))}${source ? `, against ${source}` : ""}:`;
  const lines = lineDiff(before, after, firstLine);
  return lines ? { title, lines, ...(isWhole && { field: path }) } : { title, lines: [TOO_LARGE] };
}

function isLong(...texts: string[]): boolean {
  return texts.some((text) => text.length > LONG_CHARS || text.includes("\n"));
}

function recent(made: readonly CallRecord[]): CallRecord[] {
  let writes = 0;
  return made.slice(made.findLastIndex((call) => isWrite(call) && ++writes > RECENT_WRITES) + 1);
}
