// What a reply says first where the user has skipped writes, since the script went on as if they had been sent.
import { rangesText } from "../../core/answers.ts";
import { argumentsText, type CallRecord } from "../../core/calls.ts";
import { fullName } from "../../core/source.ts";
import type { JsonObject } from "../../platform/json.ts";
import { grouped } from "../../platform/maps.ts";
import { clip, count, formatNumber } from "../../platform/text.ts";
import { spelledOut } from "../../platform/unseen.ts";
import type { Outcome } from "../../runs/lifecycle/outcome.ts";

const SHOWN_WRITES = 20;
const SHOWN_REASONS = 5;
const LABEL_CHARS = 80;
const LIST_CHARS = 300;

/** A write that the user skipped, or that needs one. */
export interface SkippedWrite {
  /** Its number in the plan that showed it. One that no plan showed has none. */
  number?: number;
  tool: string;
  arguments?: JsonObject;
  label?: string;
  /** Whether it is skipped only because it needs a skipped write. */
  isDependent: boolean;
  reason?: string;
}

export function skippedWrites({ skipped }: Outcome): SkippedWrite[] {
  return skipped.map(({ tool, arguments: args, label, decision }) => ({
    number: decision?.number,
    tool: fullName(tool),
    arguments: args,
    label,
    isDependent: decision?.isDependent === true,
    reason: decision?.reason,
  }));
}

/** One note, or none. */
export function skippedNotes({ skipped, files }: Outcome): string[] {
  if (skipped.length === 0) return [];
  const [what, them] = [count(skipped.length, "write"), skipped.length > 1 ? "them" : "it"];
  const records =
    files.length > 0 ? "output and variables, and any notes that it kept in files," : "output and variables";
  const heading =
    `The user skipped ${what}, not sent. The script's ${records} may count ${them} as done. ` +
    `Do not send ${them} again unless the user asks.`;

  // The writes that have one reason stand together under it.
  const groups = [...grouped(skipped.map((row) => [row.decision?.reason, row]))];
  const shown = groups.slice(0, SHOWN_REASONS);
  const room = Math.floor(SHOWN_WRITES / shown.length);
  const lines = shown.flatMap(([reason, rows]) => [
    ...(reason === undefined && groups.length === 1 ? [] : [reasonLine(reason)]),
    ...rows.slice(0, room).map(writeLine),
    ...restLines(rows.slice(room)),
  ]);
  const others = groups.slice(SHOWN_REASONS).flatMap(([, rows]) => rows);
  if (others.length > 0) lines.push("For other reasons:", ...restLines(others));
  return [[heading, ...lines.map(spelledOut)].join("\n")];
}

function reasonLine(reason: string | undefined): string {
  return reason === undefined ? "With no reason given:" : `Their reason: ${JSON.stringify(reason)}`;
}

/** A reply's "#3" is a call's id, so a number in the plan is written in another way. */
function writeLine({ tool, arguments: args, identifiedBy, label, decision }: CallRecord): string {
  const naming = Object.entries(args ?? {}).filter(([name]) => identifiedBy?.includes(name));
  const call = `${fullName(tool)}(${argumentsText(naming.length > 0 ? Object.fromEntries(naming) : args)})`;
  const place = decision?.number === undefined ? "a later write" : `write ${decision.number}`;
  const name = label === undefined ? "" : ` ${JSON.stringify(clip(label, LABEL_CHARS))}`;
  return `  ${place}: ${call}${name}${decision?.isDependent ? ", which needs a skipped write" : ""}`;
}

function restLines(rows: CallRecord[]): string[] {
  const byTool = grouped(rows.map((row) => [fullName(row.tool), row]));
  const parts = Array.from(byTool, ([tool, writes]) => {
    const numbers = rangesText(new Set(writes.flatMap(({ decision }) => decision?.number ?? [])));
    return `${tool} ×${formatNumber(writes.length)}${numbers && ` (writes ${numbers})`}`;
  });
  return rows.length > 0 ? [`  and ${clip(parts.join(", "), LIST_CHARS)}`] : [];
}
