// An API's answer as a tool's result.
import { isUtf8 } from "node:buffer";
import { STATUS_CODES } from "node:http";
import { decode, encodingOf } from "../../platform/decode.ts";
import { attempt } from "../../platform/errors.ts";
import { exactJsonIn, isObject, mapText } from "../../platform/json.ts";
import type { ToolResult } from "../../core/source.ts";
import { CREDENTIAL_NAME } from "../../core/credentials.ts";
import { clip } from "../../platform/text.ts";
import type { ApiAnswer, HttpAnswer, Key } from "./exchange.ts";
import { KEY_MARK, MIN_KEY_CHARS } from "./keys.ts";

const MESSAGE_CHARS = 1500;
const ERROR_BODY_CHARS = 100_000;
const SECRET_HEADER = /^(set-)?cookie2?$|authorization$/;
/** These tokens mark a place in a list or a version of a record, and open nothing. */
const POSITION_HEADER = /next|prev|page|continuation|cursor|sync|delta|lock|consistency/;

export function isJsonType(type: string): boolean {
  return /[/+]json\s*(;|$)/i.test(type);
}

export function isTextType(type: string): boolean {
  return /^text\/|[/+](xml|yaml|x-yaml|x-ndjson|jsonl|javascript|graphql|sql|x-www-form-urlencoded)\s*(;|$)/i.test(
    type,
  );
}

/** Whether the body is text, by its type or else by its bytes. */
export function isText({ headers, body }: HttpAnswer): boolean {
  const type = headers.get("content-type") ?? "";
  return isJsonType(type) || isTextType(type) || (!body.includes(0) && isUtf8(body));
}

/** What every result says of its answer. Cookies are left out, as are the keys that an API hands out in headers. */
export function factsOf({ status, headers }: HttpAnswer): Pick<ToolResult, "status" | "headers"> {
  const isSecret = (name: string, value: string): boolean =>
    SECRET_HEADER.test(name) ||
    (CREDENTIAL_NAME.test(name) && !POSITION_HEADER.test(name) && value.length >= MIN_KEY_CHARS);
  return { status, headers: Object.fromEntries([...headers].filter((header) => !isSecret(...header))) };
}

export function hasFailed({ status }: ApiAnswer): boolean {
  return status >= 300 && status !== 304;
}

/** A call may have been a write, so its answer is delivered even where a byte of it is not valid. */
export function textOf({ body, headers }: HttpAnswer): string {
  return decode(body, charsetOf(headers.get("content-type") ?? "") ?? encodingOf(body), { fatal: false })
    .text;
}

/** Gives nothing for a charset that does not exist, or for a bare "utf-16", which leaves the byte order open. */
function charsetOf(type: string): string | undefined {
  const label = /charset\s*=\s*"?([\w.:-]+)/i.exec(type)?.[1];
  if (label === undefined) return isJsonType(type) ? "utf-8" : undefined;
  return /^utf-16$/i.test(label) ? undefined : attempt(() => new TextDecoder(label).encoding);
}

/** The error for a status that is no success. Its body is the error's `data`. */
export function failureOf(answer: ApiAnswer, mask: (text: string) => string): ToolResult {
  const { status, headers, advice, isAfterWrite } = answer;
  const text = textOf(answer).trim();
  const data = mapText(exactJsonIn(text) ?? clip(text, ERROR_BODY_CHARS), mask);
  const location = headers.get("location");
  const lines = [
    `HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim() + (text && `: ${clip(mask(text), MESSAGE_CHARS)}`),
    status < 400 && location && `The API points to ${mask(location)}, and the call was not sent there.`,
    isAfterWrite && "The write was accepted. This is the answer of the page that it pointed to.",
    advice && `The API ${advice}.`,
  ];
  return {
    content: [{ type: "text", text: lines.filter(Boolean).join("\n") }],
    structuredContent: data === "" ? null : data,
    isError: true,
    ...factsOf(answer),
    // A proxy in between may have passed the request on, and a form's handler may answer with a redirect.
    mayHaveRun: isAfterWrite || status >= 500 || [301, 302, 303, 408].includes(status),
  };
}

/** JSON becomes data, other text stays text, and anything else becomes a block with `.bytes`. */
export function successOf(answer: ApiAnswer, expectsJson: boolean, keys: Key[]): ToolResult {
  return { ...contentOf(answer, expectsJson, keys), ...factsOf(answer) };
}

function contentOf(answer: ApiAnswer, expectsJson: boolean, keys: Key[]): ToolResult {
  const { headers, body, url } = answer;
  if (body.length === 0) return { content: [] };
  const mimeType = headers.get("content-type")?.split(";")[0]?.trim() ?? "";
  const isUntyped = mimeType === "" || (expectsJson && mimeType === "application/octet-stream");
  if (isJsonType(mimeType) || isTextType(mimeType) || (isUntyped && isUtf8(body) && !body.includes(0))) {
    const text = withoutKeys(textOf(answer), keys);
    if (!isJsonType(mimeType) && !expectsJson && !isUntyped) return { content: [], structuredContent: text };
    // The sandbox parses an object or a list itself, so the gateway need not.
    if (/^\s*[[{]/.test(text)) return { content: [{ type: "text", text }] };
    const value = exactJsonIn(text);
    return { content: [], structuredContent: value === undefined || isObject(value) ? text : value };
  }
  const data = body.toString("base64");
  if (mimeType.startsWith("image/")) return { content: [{ type: "image", mimeType, data }] };
  const resource = { uri: url.origin + url.pathname, mimeType, blob: data };
  return { content: [{ type: "resource", resource }] };
}

/** A key that is too short to be masked wherever it stands can still be told in a link, by its name. */
export function withoutKeys(text: string, keys: Key[]): string {
  for (const { in: place, name, value } of keys)
    if (place === "query")
      text = text.replaceAll(`${name}=${encodeURIComponent(value)}`, `${name}=${KEY_MARK}`);
  return text;
}
