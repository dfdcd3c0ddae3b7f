import { isText, withoutWrapper } from "../../catalog/result-sample.ts";
import { utf8Of } from "../../platform/buffers.ts";
import { CodemodeError, limitError } from "../../core/errors.ts";
import {
  exactJsonIn,
  hasLongDecimal,
  isNestedPast,
  type Json,
  jsonIn,
  stringifyJson,
  writeJson,
} from "../../platform/json.ts";
import { measureJson } from "../../platform/json-measures.ts";
import { fullName, type Tool, type ToolResult } from "../../core/source.ts";

/** A tool's result on its way to a script. Python's `_results.decode` reads it. */
export interface Unwrapped {
  result: {
    /** A "json" body that does not parse is text after all. "blocks" is a JSON list of content blocks. */
    kind: "json" | "text" | "blocks";
    /** The types of the content blocks that the body leaves out. Python fetches them when asked. */
    extras?: string[];
    /** Set where a float cannot hold one of the numbers. Python then reads them in a slower way that loses nothing. */
    hasLongDecimal?: true;
  };
  body: Uint8Array | string;
}

type Called = Pick<Tool, "server" | "name" | "outputSchema">;

const COMPARED_CHARS = 400;
/** Outside the Latin alphabet, one or two letters can be a word. */
const WORDS = /[A-Za-z]{3,}|\d+|[^\P{L}A-Za-z]+/gu;
const OPENS_JSON = /^\s*[[{]/;

export function bodyText({ body }: Unwrapped): string {
  return typeof body === "string" ? body : Buffer.from(body).toString();
}

/** The body as data, or as text where it is no JSON. */
export function bodyValue(reply: Unwrapped): Json {
  const text = bodyText(reply);
  const data = reply.result.kind === "text" ? undefined : exactJsonIn(text);
  return data === undefined ? text : data;
}

/** Structured content, else text that is a JSON object or array, else the text, else the other blocks. */
export function unwrap(tool: Called, result: ToolResult, maxNesting: number): Unwrapped {
  const { content, structuredContent } = result;
  const texts = content.filter(isText).map(({ text }) => text);
  const extras = content.filter((block) => !isText(block)).map(({ type }) => type);
  if (result.isError) throw refusal(tool, result, maxNesting);

  const tooDeep = (): CodemodeError =>
    limitError("maxNesting", `${fullName(tool)} ran, but its result is nested more than ${maxNesting} deep`);
  const encode = (value: Json): ReturnType<typeof writeJson> => {
    if (isNestedPast(value, maxNesting)) throw tooDeep();
    return writeJson(value);
  };
  const reply = (kind: "json" | "text", body: Unwrapped["body"], isLong = false): Unwrapped => ({
    result: { kind, ...(extras.length > 0 && { extras }), ...(isLong && { hasLongDecimal: true }) },
    body,
  });

  // Some servers write an explicit null where they have no structured content.
  if (structuredContent !== undefined && structuredContent !== null) {
    const { json, hasLongDecimal: isLong } = encode(withoutWrapper(tool, structuredContent));
    if (texts.some((text) => saysMore(text, json))) extras.push("text");
    return reply("json", json, isLong);
  }
  if (content.length === 0) return reply("json", "null");
  if (texts.length === 0) return { result: { kind: "blocks" }, body: encode(content).json };

  // The Python SDK sends a list as one block for each item.
  const text = texts.length > 1 && texts.every(isJson) ? `[${texts.join(",")}]` : texts.join("\n");
  if (!OPENS_JSON.test(text)) return reply("text", text);
  if (text.length <= maxNesting) return reply("json", text, hasLongDecimal(text));
  const bytes = utf8Of(text);
  const { depth, hasLongNumber } = measureJson(bytes);
  if (depth <= maxNesting) return reply("json", bytes, hasLongNumber && hasLongDecimal(text));
  if (isJson(text)) throw tooDeep();
  return reply("text", bytes);
}

function isJson(text: string): boolean {
  return OPENS_JSON.test(text) && jsonIn(text) !== undefined;
}

/** Whether `text` holds something that the structured content lacks. Most servers send the same data in both. */
function saysMore(text: string, json: string): boolean {
  if (text === json) return false;
  const words = text.slice(0, COMPARED_CHARS).match(WORDS) ?? [];
  const start = json.slice(0, 50 * COMPARED_CHARS);
  const isFarLonger = text.length > 10 * json.length + COMPARED_CHARS;
  return isFarLonger || words.filter((word) => !start.includes(word)).length > words.length / 2;
}

/** What a tool said when it said no. */
export function reasonIn({ content, structuredContent }: ToolResult): string {
  const texts = content.filter(isText).map(({ text }) => text);
  return (
    texts.join("\n") || (structuredContent ? stringifyJson(structuredContent) : "The tool gave no reason.")
  );
}

function refusal(tool: Called, result: ToolResult, maxNesting: number): CodemodeError {
  const { structuredContent: structured = null, status = null } = result;
  const text = reasonIn(result);
  const found = structured ?? (OPENS_JSON.test(text) ? (exactJsonIn(text) ?? null) : null);
  const data = isNestedPast(found, maxNesting) ? null : found;
  const details = { server: tool.server, tool: tool.name, status, data };
  return new CodemodeError("tool", `${fullName(tool)}: ${text}`, details);
}
