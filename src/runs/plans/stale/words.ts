// What a model is told of reads that no longer held. Whatever a server said stands in quotes.
import type { Stale } from "../../../core/plan.ts";
import { type Json, stringifyJson } from "../../../platform/json.ts";
import { clip, count, formatNumber, printable } from "../../../platform/text.ts";

const SHOWN_READS = 5;
const SHOWN_FIELDS = 3;
const VALUE_CHARS = 100;

/** `api.get(id=2): title was "a" and is now "b".` */
export function staleText({ read, changes, moreChanges = 0, problem }: Stale): string {
  const valueText = (value: Json | undefined): string =>
    value === undefined ? "absent" : clip(stringifyJson(value), VALUE_CHARS);
  const fields = changes
    .slice(0, SHOWN_FIELDS)
    .map(({ field, was, now }) => `${fieldText(field)} was ${valueText(was)} and is now ${valueText(now)}`);
  const more = changes.length - fields.length + moreChanges;
  if (more > 0) fields.push(`and ${count(more, "more change")}`);
  return printable(`${read}: ${problem ?? `${fields.join("; ")}.`}`);
}

function fieldText(field: string): string {
  return /^([\w.$[\]-]+|(from )?line \d+)$/.test(field) ? field : JSON.stringify(field);
}

/** The one note of a run's reply on what its checks found. */
export class StaleNote {
  /** By the read's text. */
  readonly #reads = new Map<string, Stale>();
  readonly #passedOver = new Set<string>();
  readonly #notes: Set<string>;
  #text = "";

  constructor(notes: Set<string>) {
    this.#notes = notes;
  }

  add(stale: Stale): void {
    this.#reads.set(stale.read, stale);
    this.#write();
  }

  /** For a field that changed and does not pause the plan. */
  passOver(field: string): void {
    if (this.#passedOver.has(field) || this.#passedOver.size > SHOWN_READS) return;
    this.#passedOver.add(field);
    this.#write();
  }

  #write(): void {
    const { size } = this.#reads;
    const lines = size > 0 ? [`${count(size, "read")} gave the script a value that no longer held:`] : [];
    for (const stale of this.#reads.values()) {
      lines.push(staleText(stale));
      if (lines.length > SHOWN_READS) break;
    }
    if (size > SHOWN_READS) lines.push(`And ${formatNumber(size - SHOWN_READS)} more.`);
    const fields = Array.from(this.#passedOver, (field, at) =>
      at < SHOWN_READS ? fieldText(field) : "and more",
    );
    if (fields.length > 0)
      lines.push(
        printable(`These fields changed after they were read, and were ignored: ${fields.join(", ")}.`),
      );
    this.#notes.delete(this.#text);
    this.#text = lines.join("\n");
    this.#notes.add(this.#text);
  }
}
