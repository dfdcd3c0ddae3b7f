import { CodemodeError, limitError } from "../core/errors.ts";
import { isNestedPast, type Json, isObject, measureJson, stringifyJson } from "../core/json.ts";
import { type ContentBlock, fullName, type Tool, type ToolResult } from "../core/source.ts";

/** A tool's result on its way to a script. Python's `_results.decode` reads it. */
export interface Unwrapped {
  result: {
    /** A "json" body that does not parse is text after all. "blocks" is a JSON list of content blocks. */
    kind: "json" | "text" | "blocks";
    /** The types of the content blocks that the body leaves out. Python fetches them when asked. */
    extras?: string[];
  };
  body: Uint8Array | string;
}

type Called = Pick<Tool, "server" | "name" | "outputSchema">;

const OPENS_JSON = /^\s*[[{]/;

/** Structured content, else text that is a JSON object or array, else the text, else the other blocks. */
export function unwrap(tool: Called, result: ToolResult, maxNesting: number): Unwrapped {
  const { content, structuredContent } = result;
  const texts: string[] = [];
  const extras: string[] = [];
  for (const block of content) {
    if (isText(block)) texts.push(block.text);
    else extras.push(block.type);
  }
  if (result.isError) throw refusal(tool, texts, structuredContent);

  const tooDeep = (): CodemodeError =>
    limitError("maxNesting", `${fullName(tool)} ran, but its result is nested more than ${maxNesting} deep`);
  const encode = (value: Json): string => {
    if (isNestedPast(value, maxNesting)) throw tooDeep();
    return stringifyJson(value);
  };
  const reply = (kind: "json" | "text", body: Unwrapped["body"]): Unwrapped => ({
    result: extras.length > 0 ? { kind, extras } : { kind },
    body,
  });

  // Some servers write an explicit null where they have no structured content.
  if (structuredContent !== undefined && structuredContent !== null) {
    return reply("json", encode(withoutWrapper(tool, structuredContent)));
  }
  if (content.length === 0) return reply("json", "null");
  if (texts.length === 0) return { result: { kind: "blocks" }, body: encode(content) };

  // The Python SDK sends a list as one block for each item.
  const text = texts.length > 1 && texts.every(isJson) ? `[${texts.join(",")}]` : texts.join("\n");
  if (!OPENS_JSON.test(text)) return reply("text", text);
  if (text.length <= maxNesting) return reply("json", text);
  const bytes = Buffer.from(text);
  if (measureJson(bytes).depth <= maxNesting) return reply("json", bytes);
  if (isJson(text)) throw tooDeep();
  return reply("text", bytes);
}

function isText(block: ContentBlock): block is ContentBlock & { text: string } {
  return block.type === "text" && typeof block["text"] === "string";
}

function isJson(text: string): boolean {
  try {
    return OPENS_JSON.test(text) && JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

/** FastMCP puts a value that is no object under `result`, and marks the schema. */
function withoutWrapper(tool: Called, value: Json): Json {
  const isWrapped = tool.outputSchema?.["x-fastmcp-wrap-result"] && isObject(value) && "result" in value;
  return isWrapped ? (value["result"] ?? null) : value;
}

function refusal(tool: Called, texts: string[], structured: Json | undefined): CodemodeError {
  const text = texts.join("\n") || (structured ? stringifyJson(structured) : "The tool gave no reason.");
  return new CodemodeError("tool", `${fullName(tool)}: ${text}`, { server: tool.server, tool: tool.name });
}
