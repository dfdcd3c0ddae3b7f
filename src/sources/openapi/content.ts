// Writes the body of one request, in the media type that its operation takes.
import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { type Json, type JsonObject, objectOf, stringifyJson } from "../../platform/json.ts";
import type { Files } from "../../core/workspace.ts";
import { isJsonType } from "../api/answer.ts";
import { type Body, BODY_KEY, type Encoding } from "./model.ts";
import { pairsOf, plainText, simpleText } from "./styles.ts";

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

export function contentOf(body: Body, args: JsonObject, files: Files): Content | undefined {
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
