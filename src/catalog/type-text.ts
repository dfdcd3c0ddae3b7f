import { digitsOf, isLongDecimal, isObject, type Json } from "../platform/json.ts";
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
  const digits = digitsOf(value);
  // A float would lose the last digits of a long decimal, and the zero of 1.10.
  if (digits) return isLongDecimal(digits) || /\.\d+0$/.test(digits) ? `Decimal("${digits}")` : digits;
  if (!isObject(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  const entries = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${literalText(item)}`);
  return `{${entries.join(", ")}}`;
}

/** The fullest form of a type that fits. A record reads `{"id": int, "note"?: str}`, or `dict` when closed. */
export function typeText(type: PythonType, maxChars: number): string {
  let best: string | undefined;
  for (const detail of DETAILS) {
    const { text, isWhole } = textAt(detail, type, maxChars);
    if (text.length > maxChars) return best ?? clip(text, maxChars);
    if (isWhole) return text;
    best = text;
  }
  return best ?? "Any";
}

function textAt(
  { depth, width }: Detail,
  root: PythonType,
  maxChars: number,
): { text: string; isWhole: boolean } {
  let isWhole = true;
  // Shared definitions can make the text exponentially long, so writing stops once it cannot fit.
  let stepsLeft = maxChars;

  function write(type: PythonType, parents: RecordType[]): string {
    if (stepsLeft-- < 0) return "…";
    switch (type.kind) {
      case "str":
        return "isPath" in type ? "Path" : "str";
      case "literal":
        return `Literal[${some(type.values, literalText).join(", ")}]`;
      case "list":
        return type.item.kind === "Any" ? "list" : `list[${write(type.item, parents)}]`;
      case "dict":
        return type.value.kind === "Any" ? "dict" : `dict[str, ${write(type.value, parents)}]`;
      case "union":
        return [...new Set(type.options.map((option) => write(option, parents)))].join(" | ");
      case "record":
        if (parents.includes(type)) return "{…recursive}";
        if (parents.length < depth) return writeRecord(type, [...parents, type]);
        isWhole = false;
        return "dict";
      default:
        return type.kind;
    }
  }

  function writeRecord({ fields, rest }: RecordType, parents: RecordType[]): string {
    const texts = some(
      fields,
      ({ key, required, type }) => `${JSON.stringify(key)}${required ? "" : "?"}: ${write(type, parents)}`,
    );
    if (rest && rest.kind !== "Any") texts.push(`str: ${write(rest, parents)}`);
    return `{${texts.join(", ")}}`;
  }

  function some<Item>(items: Item[], textOf: (item: Item) => string): string[] {
    if (items.length <= width) return items.map(textOf);
    isWhole = false;
    return [...items.slice(0, width).map(textOf), `…${items.length - width} more`];
  }

  const text = write(root, []);
  return { text, isWhole };
}
