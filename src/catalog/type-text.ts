import { isObject, type Json } from "../platform/json.ts";
import { clip } from "../platform/text.ts";
import type { PythonType, RecordType } from "./types.ts";

/** How many levels of records to open, and how many fields or choices to show of each. */
interface Detail {
  depth: number;
  width: number;
}

const DETAILS: Detail[] = [
  { depth: 0, width: 1 },
  { depth: 0, width: 3 },
  { depth: 0, width: 8 },
  { depth: 1, width: 8 },
  { depth: 1, width: 24 },
  ...[1, 2, 3, 4, 5, 6, 8].map((depth) => ({ depth, width: Infinity })),
];

/** A JSON value as Python source. */
export function literalText(value: Json): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(literalText).join(", ")}]`;
  if (!isObject(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  const entries = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${literalText(item)}`);
  return `{${entries.join(", ")}}`;
}

/** The fullest form of a type that fits. A record reads `{"id": int, "note"?: str}`, or `dict` when closed. */
export function typeText(type: PythonType, maxChars: number): string {
  let best: string | undefined;
  for (const detail of DETAILS) {
    const writer = new TypeWriter(detail, maxChars);
    const text = writer.write(type, []);
    if (text.length > maxChars) return best ?? clip(text, maxChars);
    if (writer.isWhole) return text;
    best = text;
  }
  return best ?? "Any";
}

class TypeWriter {
  isWhole = true;
  readonly #detail: Detail;
  /** Shared definitions can make the text exponentially long, so writing stops once it cannot fit. */
  #stepsLeft: number;

  constructor(detail: Detail, maxChars: number) {
    this.#detail = detail;
    this.#stepsLeft = maxChars;
  }

  write(type: PythonType, parents: RecordType[]): string {
    if (this.#stepsLeft-- < 0) return "…";
    switch (type.kind) {
      case "literal":
        return `Literal[${this.#some(type.values, literalText).join(", ")}]`;
      case "list":
        return type.item.kind === "Any" ? "list" : `list[${this.write(type.item, parents)}]`;
      case "dict":
        return type.value.kind === "Any" ? "dict" : `dict[str, ${this.write(type.value, parents)}]`;
      case "union":
        return [...new Set(type.options.map((option) => this.write(option, parents)))].join(" | ");
      case "record":
        return this.#record(type, parents);
      default:
        return type.kind;
    }
  }

  #record(record: RecordType, parents: RecordType[]): string {
    if (parents.includes(record)) return "{…recursive}";
    if (parents.length >= this.#detail.depth) {
      this.isWhole = false;
      return "dict";
    }
    const inner = [...parents, record];
    const fields = this.#some(
      record.fields,
      ({ key, required, type }) => `${JSON.stringify(key)}${required ? "" : "?"}: ${this.write(type, inner)}`,
    );
    if (record.rest && record.rest.kind !== "Any") fields.push(`str: ${this.write(record.rest, inner)}`);
    return `{${fields.join(", ")}}`;
  }

  #some<Item>(items: Item[], textOf: (item: Item) => string): string[] {
    const texts = items.slice(0, this.#detail.width).map(textOf);
    if (texts.length === items.length) return texts;
    this.isWhole = false;
    return [...texts, `…${items.length - texts.length} more`];
  }
}
