import { type JsonObject, stringifyJson } from "../core/json.ts";
import { fullName } from "../core/source.ts";
import { clip, formatNumber } from "../core/text.ts";
import type { JournalEntry } from "./journal.ts";

const SHOWN_CALLS = 5;
const ARGUMENT_CHARS = 100;

function argumentsText(args: JsonObject | undefined): string {
  if (!args) return "…";
  const pairs = Object.entries(args).map(([key, value]) => `${key}=${clip(stringifyJson(value), 60)}`);
  return clip(pairs.join(", "), ARGUMENT_CHARS);
}

/** `#3 crm.save(id=1)` */
export function callText(entry: JournalEntry): string {
  return `#${entry.id} ${fullName(entry.tool)}(${argumentsText(entry.arguments)})`;
}

/** A few calls in full. Of many, the first and the last, which show where a loop stopped. */
export function callsText(entries: readonly JournalEntry[]): string {
  if (entries.length <= SHOWN_CALLS) return entries.map(callText).join(", ");
  const gap = `… ${formatNumber(entries.length - 4)} more …`;
  return [...entries.slice(0, 2).map(callText), gap, ...entries.slice(-2).map(callText)].join(", ");
}
