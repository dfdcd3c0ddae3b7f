// Written here because `FormData` changes the line breaks in a text, and cannot give a text part a type.
import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import type { Json, JsonObject } from "../../platform/json.ts";
import type { Files } from "../../core/workspace.ts";
import { isJsonType } from "../api/answer.ts";
import { BYTES, fileTypeOf } from "./media-types.ts";
import type { Format } from "./model.ts";
import { plainText, simpleText } from "./styles.ts";

export function multipartOf(
  format: Format,
  fields: JsonObject,
  files: Files,
): { type: string; data: Buffer } {
  const boundary = `codemode-${randomUUID()}`;
  const quoted = (text: string): string => `"${text.replaceAll(/["\\\r\n]/g, encodeURIComponent)}"`;
  const parts = Object.entries(fields).flatMap(([key, value]) =>
    itemsOf(format, key, value).flatMap((item) => {
      // None is an empty part, which is how a form clears a field.
      const isFile = format.files?.includes(key) === true && item !== null;
      const own = typeOf(format, key);
      const text = item === null && isJsonType(own ?? "") ? "null" : plainText(item);
      const isData = typeof item === "object" && item !== null;
      const type = isFile ? (fileTypeOf(text) ?? own ?? BYTES) : (own ?? (isData && "application/json"));
      const filename = isFile ? `; filename=${quoted(posix.basename(text))}` : "";
      const head = [
        `--${boundary}`,
        `Content-Disposition: form-data; name=${quoted(key)}${filename}`,
        ...(type ? [`Content-Type: ${type}`] : []),
      ];
      const data = isFile ? files.readFile(text) : Buffer.from(text);
      return [Buffer.from(`${head.join("\r\n")}\r\n\r\n`), data, Buffer.from("\r\n")];
    }),
  );
  return {
    type: `${format.type.split(";")[0]}; boundary=${boundary}`,
    data: Buffer.concat([...parts, Buffer.from(`--${boundary}--\r\n`)]),
  };
}

/** The values of one field, each of which becomes a part. */
export function itemsOf(format: Format, key: string, value: Json): Json[] {
  if (!Array.isArray(value)) return [value];
  if (format.files?.includes(key)) return value;
  if (isJsonType(typeOf(format, key) ?? "")) return [value];
  const styled = format.encodings?.[key]?.styled;
  return styled?.explode === false ? [simpleText(value, styled)] : value;
}

/** The first media type that the description gives a field, unless that has a wildcard. */
function typeOf({ encodings }: Format, key: string): string | undefined {
  const declared = encodings?.[key]?.contentType?.split(",")[0]?.trim();
  return declared?.includes("*") ? undefined : declared;
}
