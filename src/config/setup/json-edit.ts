// Edits that touch only the property in question. jsonc-parser's own `modify` also takes the comments
// around a removed property, and cannot carry a value's text over.
import { createScanner, type Node, parseTree } from "jsonc-parser";
import { configError } from "../../core/errors.ts";
import { withoutPasteMarks } from "../parse.ts";

/** A value's text, comments included, as if it stood at the left margin. */
export function textAt(text: string, keys: string[]): string | undefined {
  const node = nodeAt(text, keys);
  if (!node) return undefined;
  const margin = marginAt(text, node.offset);
  return text
    .slice(node.offset, endOf(node))
    .split(/\r\n?|\n/)
    .map((line) => (line.startsWith(margin) ? line.slice(margin.length) : line))
    .join("\n");
}

/** `text` with the JSON text `value` at `keys`. Objects on the way are made where they are missing. */
export function withProperty(text: string, keys: string[], value: string): string {
  const eol = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  const indented = (margin: string): string => value.replaceAll("\n", eol + margin);
  const present = nodeAt(text, keys);
  if (present) return spliced(text, present.offset, endOf(present), indented(marginAt(text, present.offset)));
  if (keys.length === 0) return `${text}${text.trim() === "" ? "" : eol}${value}${eol}`;

  const parentKeys = keys.slice(0, -1);
  const parent = nodeAt(text, parentKeys);
  if (!parent || parent.type === "null")
    return withProperty(withProperty(text, parentKeys, "{}"), keys, value);
  if (parent.type !== "object")
    throw configError(
      `The file was not edited, since its "${parentKeys.join(".")}" is not an object. Fix that first.`,
    );
  const outer = marginAt(text, parent.offset);
  const inner = outer + indentOf(text);
  const close = endOf(parent) - 1;
  const line = `${eol}${inner}${JSON.stringify(keys.at(-1))}: ${indented(inner)}${eol}${outer}`;
  const added = spliced(text, text.slice(0, close).trimEnd().length, close, line);
  const last = parent.children?.at(-1);
  return last && commaAfter(text, last) === undefined ? spliced(added, endOf(last), endOf(last), ",") : added;
}

export function withoutProperty(text: string, keys: string[]): string {
  const property = nodeAt(text, keys)?.parent;
  if (!property) return text;
  const siblings = property.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(property) - 1];
  const comma = commaAfter(text, property) ?? (previous && commaAfter(text, previous)) ?? Infinity;
  const withoutComma = comma === Infinity ? text : spliced(text, comma, comma + 1, "");
  const start = property.offset - (comma < property.offset ? 1 : 0);
  const head = withoutComma.slice(0, start);
  const tail = withoutComma.slice(start + property.length);
  const lineRest = /^[ \t]*(\r\n?|\n)/.exec(tail)?.[0];
  const margin = marginAt(head, start);
  const hadOwnLines = lineRest !== undefined && /[\r\n]/.test(head.charAt(start - margin.length - 1));
  // Repeat, since the object may have the same key twice.
  return withoutProperty(
    hadOwnLines ? head.slice(0, start - margin.length) + tail.slice(lineRest.length) : head + tail,
    keys,
  );
}

export function indentOf(text: string): string {
  return /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
}

/** Of keys that stand twice the last counts, as it does for `JSON.parse`. */
function nodeAt(text: string, keys: string[]): Node | undefined {
  return keys.reduce(
    (node, key) =>
      node?.type === "object"
        ? node.children?.findLast((property) => property.children?.[0]?.value === key)?.children?.[1]
        : undefined,
    parseTree(withoutPasteMarks(text), [], { allowTrailingComma: true }),
  );
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(withoutPasteMarks(text), true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function marginAt(text: string, offset: number): string {
  const lineStart = Math.max(text.lastIndexOf("\n", offset - 1), text.lastIndexOf("\r", offset - 1)) + 1;
  return /^[ \t]*/.exec(text.slice(lineStart, offset))?.[0] ?? "";
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function spliced(text: string, start: number, end: number, insertion: string): string {
  return text.slice(0, start) + insertion + text.slice(end);
}
