// What a script gets from a call, as far as its shape goes. A test compares this with `unwrap`.
import { exactJsonIn, isObject, type Json, type JsonObject, objectOf } from "../platform/json.ts";
import type { ContentBlock, Tool, ToolResult } from "../core/source.ts";

/** Of a longer text, only this much is parsed. */
const SAMPLE_CHARS = 256 * 1024;
const SAMPLE_BLOCKS = 24;
const WRAPPED = "x-fastmcp-wrap-result";

export function sampleOf(tool: Tool, { content, structuredContent }: ToolResult): Json {
  if (structuredContent !== undefined && structuredContent !== null)
    return withoutWrapper(tool, structuredContent);
  const texts = content.filter(isText).map(({ text }) => text);
  if (texts.length === 0) return content.length > 0 ? content : null;
  const values = texts.slice(0, SAMPLE_BLOCKS).map(parseStart);
  if (!values.every((value) => value !== undefined)) return "";
  return values.length === 1 ? (values[0] ?? null) : values;
}

export function isText(block: ContentBlock): block is ContentBlock & { text: string } {
  return block.type === "text" && typeof block["text"] === "string";
}

/** FastMCP puts a value that is no object under `result`, and marks the schema. */
export function withoutWrapper(tool: Pick<Tool, "outputSchema">, value: Json): Json {
  const isWrapped = tool.outputSchema?.[WRAPPED] && isObject(value) && "result" in value;
  return isWrapped ? (value["result"] ?? null) : value;
}

/** The tool's `outputSchema`, for the value that a script gets. */
export function declaredResult({ outputSchema }: Tool): JsonObject | undefined {
  if (!outputSchema?.[WRAPPED]) return outputSchema;
  const { $defs = {}, properties } = outputSchema;
  return { ...objectOf(objectOf(properties).result), $defs };
}

function parseStart(text: string): Json | undefined {
  const start = text.slice(0, SAMPLE_CHARS);
  return /^\s*[[{]/.test(start) ? exactJsonIn(start === text ? text : closeEarly(start)) : undefined;
}

/** Makes the start of a JSON text whole, cutting after the last complete item of the outermost long list or dict. */
function closeEarly(start: string): string {
  const closers: string[] = [];
  let cut: { at: number; closers: string[] } | undefined;
  for (let at = 0; at < start.length; at++) {
    const character = start[at];
    if (character === '"') {
      while (++at < start.length && start[at] !== '"') if (start[at] === "\\") at++;
    } else if (character === "[" || character === "{") closers.push(character === "[" ? "]" : "}");
    else if (character === "]" || character === "}") closers.pop();
    else if (
      character === "," &&
      (!cut || cut.at < start.length / 2 || closers.length <= cut.closers.length)
    ) {
      cut = { at, closers: closers.slice(0, 64) };
    }
  }
  if (cut) return start.slice(0, cut.at) + cut.closers.reverse().join("");
  return start.trimStart()[0] === "[" ? "[]" : "{}";
}
