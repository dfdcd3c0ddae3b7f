import { type JsonObject, stringifyJson } from "../platform/json.ts";
import { fullName } from "../core/source.ts";
import { clip, formatNumber } from "../platform/text.ts";
import type { CallRecord } from "../core/calls.ts";

const SHOWN_CALLS = 5;
const ARGUMENT_CHARS = 100;

function argumentsText(args: JsonObject | undefined): string {
  if (!args) return "…";
  const pairs = Object.entries(args).map(([key, value]) => `${key}=${clip(stringifyJson(value), 60)}`);
  return clip(pairs.join(", "), ARGUMENT_CHARS);
}

/** `#3 crm.save(id=1)` */
export function callText(record: CallRecord): string {
  return `#${record.id} ${fullName(record.tool)}(${argumentsText(record.arguments)})`;
}

/** A few calls in full. Of many, the first and the last, which show where a loop stopped. */
export function callsText(records: readonly CallRecord[]): string {
  if (records.length <= SHOWN_CALLS) return records.map(callText).join(", ");
  const gap = `… ${formatNumber(records.length - 4)} more …`;
  return [...records.slice(0, 2).map(callText), gap, ...records.slice(-2).map(callText)].join(", ");
}
