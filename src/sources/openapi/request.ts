// Makes the HTTP request for one call of an operation.
import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { isObject, type Json, type JsonObject, objectOf, stringifyJson } from "../../platform/json.ts";
import { NEXT_PAGE, type Tool } from "../../core/source.ts";
import type { Files } from "../../core/workspace.ts";
import { isJsonType } from "../api/answer.ts";
import type { ApiRequest } from "../api/exchange.ts";
import { type Body, BODY_KEY, type Encoding, type Endpoint, type Parameter } from "./model.ts";
import { pairsOf, pathText, plainText, simpleText } from "./styles.ts";

const FORM_STYLE = { style: "form", explode: true };
const FILE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".pdf": "application/pdf",
  ".json": "application/json",
  ".txt": "text/plain",
  ".csv": "text/csv",
};

type Content = { type: string; data: string | Uint8Array };

/** What would make a request mean something other than this operation with these values. */
export function faultsIn(endpoint: Endpoint, args: JsonObject): ReturnType<NonNullable<Tool["check"]>> {
  const faults = endpoint.parameters.flatMap((parameter) => {
    const message = faultOf(parameter, endpoint, args);
    return message ? { key: parameter.key, message } : [];
  });
  const isNoDict = args[BODY_KEY] !== undefined && !isObject(args[BODY_KEY]);
  if (isNoDict && endpoint.body?.fields.some((key) => key in args))
    faults.push({ key: BODY_KEY, message: "is no dict, so the body's fields cannot be given beside it" });
  return faults;
}

function faultOf(
  parameter: Parameter,
  { path, parameters: all }: Endpoint,
  args: JsonObject,
): string | undefined {
  const value = args[parameter.key];
  if (value === undefined) return undefined;
  if (/\p{Surrogate}/u.test(plainText(value))) return "holds half of a character. Pass whole text";
  if (parameter.in === "header" && /[^\t -~]/.test(simpleText(value, parameter)))
    return "is a header, which can hold neither a line break nor text outside ASCII";
  if (parameter.in === "query" && parameter.explode && parameter.style === "form" && isObject(value)) {
    const rival = all.find((other) => other !== parameter && other.in === "query" && other.name in value);
    if (rival) return `has the key "${rival.name}", which is a parameter of its own. Pass it as that`;
  }
  if (parameter.in !== "path") return undefined;
  const segments = path.split("/").filter((segment) => segment.includes(`{${parameter.name}}`));
  // Some servers decode a slash before they resolve dots.
  const isStep = (text: string): boolean =>
    text === "" || text.split(/%2F|%5C/).some((part) => /^\.\.?$/.test(part));
  const isOther = plainText(value) === "" || segments.some((segment) => isStep(filled(segment, all, args)));
  return isOther
    ? 'is part of the path, where an empty value, "." or ".." would name another operation'
    : undefined;
}

function filled(template: string, parameters: Parameter[], args: JsonObject): string {
  return template.replaceAll(/\{([^{}]+)\}/g, (_, name: string) => {
    const parameter = parameters.find((each) => each.in === "path" && each.name === name)!;
    const value = args[parameter.key] ?? null;
    return /\p{Surrogate}/u.test(plainText(value)) ? "-" : pathText(name, value, parameter);
  });
}

export function requestOf(
  endpoint: Endpoint,
  base: URL,
  args: JsonObject,
  files: Files,
): Omit<ApiRequest, "isRead"> {
  const { method, parameters, produces } = endpoint;
  const given = (place: Parameter["in"]): [Parameter, Json][] =>
    parameters.flatMap((each) =>
      each.in === place && (args[each.key] ?? null) !== null ? [[each, args[each.key]!]] : [],
    );
  const pairs = (place: Parameter["in"]): string[] =>
    given(place).flatMap(([each, value]) => pairsOf(each.name, value, each));

  const next = args[NEXT_PAGE];
  const [path = "", fixed = ""] = (
    typeof next === "string" ? next : filled(endpoint.path, parameters, args)
  ).split(/\?(.*)/s);
  // Assigning the parts, rather than resolving a string, keeps the origin whatever the path holds.
  const url = new URL(base);
  url.pathname = next ? path : base.pathname.replace(/\/$/, "") + path;
  url.search = (next ? [fixed] : [base.search.slice(1), fixed, ...pairs("query")]).filter(Boolean).join("&");

  const preferred = produces.filter(isJsonType);
  const headers: Record<string, string> = {
    accept: [...(preferred.length > 0 ? preferred : produces), "*/*;q=0.1"].join(", "),
  };
  for (const [each, value] of given("header")) headers[each.name] = simpleText(value, each);
  if (given("cookie").length > 0) headers.cookie = pairs("cookie").join("; ");
  const content = endpoint.body && contentOf(endpoint.body, args, files);
  if (content) headers["content-type"] = content.type;
  return { method, url, headers, body: content?.data };
}

/** The body, in the media type that its operation takes. */
function contentOf(body: Body, args: JsonObject, files: Files): Content | undefined {
  const { kind, type, fields, fileTypes = [], encodings = {} } = body;
  const keywords = fields.flatMap((key) => (Object.hasOwn(args, key) ? [[key, args[key]!] as const] : []));
  let value = args[BODY_KEY];
  if (keywords.length > 0 || (value === undefined && body.isRequired))
    value = { ...Object.fromEntries(keywords), ...objectOf(value) };
  if (value === undefined) return undefined;
  if (kind === "json") return { type, data: stringifyJson(value) };
  if (kind === "text") return { type, data: plainText(value) };
  if (kind === "file") {
    const path = plainText(value);
    return { type: fileTypeAmong(fileTypes, path) ?? type, data: files.readFile(path) };
  }
  if (kind === "multipart") return multipartOf(body, objectOf(value), files);
  const pairs = Object.entries(objectOf(value)).flatMap(([key, item]) =>
    fieldPairs(key, item, encodings[key]),
  );
  return { type, data: pairs.join("&") };
}

/** A field with no style is written as OpenAPI says: a list item by item, and an object as JSON. */
function fieldPairs(key: string, value: Json, { styled, contentType = "" }: Encoding = {}): string[] {
  if (styled) return pairsOf(key, value, styled);
  const items = isJsonType(contentType) ? [value] : [value].flat();
  return items.flatMap((item) => pairsOf(key, plainText(item), FORM_STYLE));
}

function fileTypeOf(path: string): string | undefined {
  return FILE_TYPES[posix.extname(path).toLowerCase()];
}

/** The type that a file's name shows, if the operation takes it. */
function fileTypeAmong(taken: string[], path: string): string | undefined {
  const type = fileTypeOf(path);
  return type && [type, type.replace(/\/.*/, "/*")].some((each) => taken.includes(each)) ? type : undefined;
}

/** Written here because `FormData` changes the line breaks in a text, and cannot give a text part a type. */
function multipartOf(body: Body, fields: JsonObject, files: Files): Content {
  const { type, files: fileKeys = [], encodings = {} } = body;
  const boundary = `codemode-${randomUUID()}`;
  const quoted = (text: string): string => `"${text.replaceAll(/["\\\r\n]/g, encodeURIComponent)}"`;
  const parts = Object.entries(fields).flatMap(([key, value]) => {
    const { styled, contentType } = encodings[key] ?? {};
    const isFile = fileKeys.includes(key);
    const declared = contentType?.split(",")[0]?.trim();
    const own = declared?.includes("*") ? undefined : declared;
    let items = [value ?? []].flat();
    if (!isFile && isJsonType(own ?? "")) items = [value];
    else if (!isFile && Array.isArray(value) && styled?.explode === false)
      items = [simpleText(value, styled)];
    return items.flatMap((item) => {
      const text = plainText(item);
      const partType = isFile
        ? (fileTypeOf(text) ?? own ?? "application/octet-stream")
        : (own ?? (typeof item === "object" && "application/json"));
      const head = [
        `--${boundary}`,
        `Content-Disposition: form-data; name=${quoted(key)}${isFile ? `; filename=${quoted(posix.basename(text))}` : ""}`,
        ...(partType ? [`Content-Type: ${partType}`] : []),
      ];
      const data = isFile ? files.readFile(text) : Buffer.from(text);
      return [Buffer.from(`${head.join("\r\n")}\r\n\r\n`), data, Buffer.from("\r\n")];
    });
  });
  return {
    type: `${type.split(";")[0]}; boundary=${boundary}`,
    data: Buffer.concat([...parts, Buffer.from(`--${boundary}--\r\n`)]),
  };
}
