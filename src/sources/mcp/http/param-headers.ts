import { isObject, type Json, type JsonObject } from "../../../platform/json.ts";

const KEYWORD = "x-mcp-header";
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES: (Json | undefined)[] = ["string", "integer", "boolean"];
/** Keywords whose values are data, in which `x-mcp-header` is no annotation. */
const DATA_KEYWORDS = new Set(["const", "default", "enum", "examples"]);

/** An argument that a tool wants repeated in a header. `path` is missing where no one argument is meant. */
interface Mirror {
  header: Json;
  type: Json | undefined;
  path: string[] | undefined;
}

/** What is wrong with a schema's `x-mcp-header` annotations. The protocol has a client drop such a tool. */
export function paramHeaderFault(inputSchema: JsonObject): string | undefined {
  const seen = new Set<string>();
  for (const { header, type, path } of mirrorsIn(inputSchema, [])) {
    if (typeof header !== "string" || !HEADER_NAME.test(header)) return `an ${KEYWORD} is no header name`;
    if (!path?.length || !HEADER_TYPES.includes(type)) {
      return `${KEYWORD} "${header}" is not on a string, integer or boolean property`;
    }
    if (seen.has(header.toLowerCase())) return `${KEYWORD} "${header}" is used twice`;
    seen.add(header.toLowerCase());
  }
  return undefined;
}

export function paramHeaders(inputSchema: JsonObject, args: JsonObject): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { header, path = [] } of mirrorsIn(inputSchema, [])) {
    const value = path.reduce<Json | undefined>((at, key) => (isObject(at) ? at[key] : undefined), args);
    if (typeof header !== "string" || value === undefined || typeof value === "object") continue;
    headers[`Mcp-Param-${header}`] = encode(String(value));
  }
  return headers;
}

function* mirrorsIn(schema: Json, path: string[] | undefined): Generator<Mirror> {
  if (typeof schema !== "object" || schema === null) return;
  for (const [key, value] of Object.entries(schema)) {
    if (key === KEYWORD && isObject(schema)) {
      yield { header: value, type: schema.type, path };
    } else if (key === "properties" && isObject(value)) {
      for (const [name, field] of Object.entries(value)) yield* mirrorsIn(field, path && [...path, name]);
    } else if (!DATA_KEYWORDS.has(key)) {
      yield* mirrorsIn(value, undefined);
    }
  }
}

/** Text that a header would change, or that looks encoded, goes as base64. */
function encode(text: string): string {
  const isPlain = /^[\t -~]+$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/.test(text);
  return isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}
