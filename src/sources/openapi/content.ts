// Chooses the media type for a call's body, and writes the body in it.
import {
  isObject,
  isText,
  type Json,
  type JsonObject,
  objectFrom,
  objectOf,
  stringifyJson,
} from "../../platform/json.ts";
import type { Files } from "../../core/workspace.ts";
import { isJsonType } from "../api/answer.ts";
import { BYTES, covers, essenceOf, fileTypeAmong, JSON_PATCH, kindOf, MULTIPART } from "./media-types.ts";
import { BODY_KEY, type Body, type Encoding, type Endpoint, type Format, type Shape } from "./model.ts";
import { multipartOf } from "./multipart.ts";
import { optionIn } from "./options.ts";
import { FORM_STYLE, pairsOf, plainText } from "./styles.ts";

export interface Content {
  type: string;
  data: string | Uint8Array;
}

/** A call's body as one value, and the format in which it is sent. */
export interface Payload {
  value: Json;
  format: Format;
}

export function payloadOf(endpoint: Endpoint, args: JsonObject): Payload | undefined {
  const { body } = endpoint;
  if (!body) return undefined;
  const uploads = objectOf(optionIn(args, "extra_files", endpoint));
  const keywords = [
    ...Object.entries(args).filter(([key]) => body.fields.includes(key)),
    ...Object.entries(uploads),
  ];
  let value = args[BODY_KEY];
  if (keywords.length > 0 || (value === undefined && body.isRequired))
    value = objectFrom([...keywords, ...Object.entries(objectOf(value))]);
  if (value === undefined) return undefined;

  const hasUploads = Object.keys(uploads).length > 0;
  const chosen = optionIn(args, "content_type", endpoint) ?? (hasUploads ? MULTIPART : undefined);
  const format = typeof chosen === "string" ? formatNamed(body, chosen) : formatFor(body, value);
  if (!hasUploads) return { value, format };
  return { value, format: { ...format, files: [...(format.files ?? []), ...Object.keys(uploads)] } };
}

function formatNamed({ formats }: Body, type: string): Format {
  const named = formats.find((format) => essenceOf(format.type) === essenceOf(type));
  // A body that is a path stays one, whatever type the script gives the file.
  const format = named ?? (formats.every(({ kind }) => kind === "file") ? formats[0] : undefined);
  if (format) return { ...format, type };
  const upload = formats.find((each) => each.kind === "file" && covers(each.type, type));
  return { kind: upload?.kind ?? kindOf(type), type, takes: [] };
}

/** The first format that holds all of the value. */
function formatFor({ formats }: Body, value: Json): Format {
  const fields = objectOf(value);
  const upload = formats.find(({ files }) => files?.some((key) => (fields[key] ?? null) !== null));
  const patch = formats.find(({ type }) => essenceOf(type) === JSON_PATCH);
  const isPatch = Array.isArray(value) && value.every((step) => isObject(step) && "op" in step);
  const fitting = formats.filter(({ takes }) => takes.includes(shapeOf(value)));
  const format =
    upload ??
    (isPatch ? patch : undefined) ??
    fitting.find(({ lacks = [] }) => !lacks.some((key) => Object.hasOwn(fields, key))) ??
    fitting[0] ??
    formats[0]!;

  const fileTypes = formats.flatMap(({ kind, type }) => (kind === "file" ? type : []));
  const type = (format.kind === "file" && fileTypeAmong(fileTypes, plainText(value))) || format.type;
  if (!type.includes("*")) return { ...format, type };
  const usual: Record<string, string> = {
    json: "application/json",
    text: "text/plain",
    multipart: MULTIPART,
  };
  return { ...format, type: usual[format.kind] ?? BYTES };
}

export function shapeOf(value: Json): Shape {
  if (Array.isArray(value)) return "list";
  if (isObject(value)) return "dict";
  return isText(value) ? "text" : "other";
}

export function contentOf({ value, format }: Payload, files: Files): Content {
  const { kind, type, encodings = {} } = format;
  switch (kind) {
    case "json":
      return { type, data: stringifyJson(value) };
    case "text":
      return { type, data: plainText(value) };
    case "file":
      return { type, data: files.readFile(plainText(value)) };
    case "multipart":
      return multipartOf(format, objectOf(value), files);
    case "attachment": {
      const parts = isObject(value) ? value : { file: value };
      return multipartOf({ ...format, files: format.files ?? Object.keys(parts) }, parts, files);
    }
    default: {
      const fields = Object.entries(objectOf(value));
      return { type, data: fields.flatMap(([key, item]) => fieldPairs(key, item, encodings[key])).join("&") };
    }
  }
}

/** A field with no style is written as OpenAPI says: a list item by item, and an object as JSON. */
export function fieldPairs(key: string, value: Json, { styled, contentType = "" }: Encoding = {}): string[] {
  if (styled) return pairsOf(key, value, styled);
  const items = isJsonType(contentType) ? [value] : [value].flat();
  return items.flatMap((item) => pairsOf(key, plainText(item), FORM_STYLE));
}
