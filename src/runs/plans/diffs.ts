import { structuredPatch } from "diff";
import {
  isObject,
  isText,
  type Json,
  jsonIn,
  type JsonObject,
  stringifyJson,
  withShortestNumbers,
} from "../../platform/json.ts";
import type { PlannedWrite } from "../../core/plan.ts";
import { type CallRecord, isWrite } from "../../core/calls.ts";
import { unwrap } from "../dispatch/unwrap.ts";

type Diffs = NonNullable<PlannedWrite["diffs"]>;

/** Past this many changed lines a diff is no easier to read than the new text, and slow to find. */
const MAX_EDITS = 1000;
const WHOLE_TEXT = /^(contents?|text|body)$/;

/** Finds the edits of text in writes: an old and a new text side by side, or a new text for one that the run has read. */
export function differ(calls: CallRecord[], maxNesting: number): (server: string, args: JsonObject) => Diffs {
  /** By server and arguments. */
  const reads = new Map<string, CallRecord>();
  /** The names of the arguments that reads had. */
  const shapes = new Map<string, string[]>();
  for (const call of calls) {
    // A write that was sent since may have changed what was read.
    if (isWrite(call)) reads.clear();
    const names = Object.keys(call.arguments ?? {}).toSorted();
    if (isWrite(call) || call.state !== "done" || !call.result || names.length === 0) continue;
    shapes.set(stringifyJson(names), names);
    reads.set(keyOf(call.tool.server, names, call.arguments ?? {}), call);
  }

  const sinceRead = (server: string, names: string[], args: JsonObject): Diffs => {
    const read = reads.get(keyOf(server, names, args));
    if (!read?.result) return [];
    // A second write to the same thing starts from the first one's text.
    reads.delete(keyOf(server, names, args));
    const reply = unwrap(read.tool, read.result, maxNesting);
    const text = Buffer.from(reply.body).toString();
    const data = reply.result.kind === "json" ? jsonIn(text) : undefined;
    const whole = read.result.structuredContent === undefined ? text : data;
    return Object.entries(args).flatMap(([name, after]) => {
      const before = (isObject(data) ? data[name] : undefined) ?? (WHOLE_TEXT.test(name) ? whole : undefined);
      const isLong = [before, after].some((each) => typeof each === "string" && each.includes("\n"));
      return isLong && !names.includes(name)
        ? diffOf(`${JSON.stringify(name)}, against what call #${read.id} read`, before, after)
        : [];
    });
  };
  return (server, args) => [
    ...pairsIn(args, ""),
    ...[...shapes.values()].flatMap((names) => sinceRead(server, names, args)),
  ];
}

function keyOf(server: string, names: string[], args: JsonObject): string {
  return stringifyJson([server, names.map((name) => [name, withShortestNumbers(args[name])])]);
}

/** `oldText` with `newText`, `old_string` with `new_string`, at any depth. */
function pairsIn(value: Json, path: string): Diffs {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, item]) => {
    const twin = isObject(value) && name.startsWith("old") ? value[`new${name.slice(3)}`] : undefined;
    return [
      ...diffOf(JSON.stringify(`${path}new${name.slice(3)}`), item, twin),
      ...pairsIn(item, `${path}${name}.`),
    ];
  });
}

function diffOf(title: string, before: Json | undefined, after: Json | undefined): Diffs {
  if (!isText(before) || !isText(after)) return [];
  const hunks =
    structuredPatch("", "", before, after, "", "", { context: 2, maxEditLength: MAX_EDITS })?.hunks ?? [];
  const lines = hunks.flatMap((hunk) => [
    `@ line ${hunk.newStart}`,
    ...hunk.lines.filter((line) => line[0] !== "\\"),
  ]);
  return lines.length > 0 ? [{ title: `Change to ${title}:`, lines }] : [];
}
