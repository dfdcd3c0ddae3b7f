// Compares media types with each other and with the names of files.
import { posix } from "node:path";
import { isJsonType, isTextType } from "../api/answer.ts";
import type { Format } from "./model.ts";

export const FORM = "application/x-www-form-urlencoded";
export const MULTIPART = "multipart/form-data";
export const BYTES = "application/octet-stream";
export const JSON_PATCH = "application/json-patch+json";

const OFFICE = "application/vnd.openxmlformats-officedocument";
const FILE_TYPES = new Map([
  ["png", "image/png"],
  ["jpg", "image/jpeg"],
  ["jpeg", "image/jpeg"],
  ["gif", "image/gif"],
  ["svg", "image/svg+xml"],
  ["webp", "image/webp"],
  ["pdf", "application/pdf"],
  ["json", "application/json"],
  ["jsonl", "application/x-ndjson"],
  ["yml", "application/yaml"],
  ["zip", "application/zip"],
  ["xls", "application/vnd.ms-excel"],
  ["xlsx", `${OFFICE}.spreadsheetml.sheet`],
  ["docx", `${OFFICE}.wordprocessingml.document`],
  ["txt", "text/plain"],
  ["csv", "text/csv"],
  ["tsv", "text/tab-separated-values"],
  ["md", "text/markdown"],
  ["ics", "text/calendar"],
]);

/** A media type without its parameters, in lower case. */
export function essenceOf(type: string): string {
  return type.split(";")[0]!.trim().toLowerCase();
}

/** Whether `offered`, which may have a wildcard, includes `type`. */
export function covers(offered: string, type: string): boolean {
  const [start = "", end] = essenceOf(offered).replace("*/*", "*").split("*");
  const essence = essenceOf(type);
  return end === undefined ? essence === start : essence.startsWith(start) && essence.endsWith(end);
}

/** How a body of this type is written, going by the type alone. */
export function kindOf(type: string): Format["kind"] {
  if (isJsonType(type)) return "json";
  if (essenceOf(type) === FORM) return "form";
  if (essenceOf(type).startsWith("multipart/")) return "multipart";
  return isTextType(type) ? "text" : "file";
}

/** The type that a file's name shows. */
export function fileTypeOf(path: string): string | undefined {
  return FILE_TYPES.get(extensionOf(path));
}

/** The one of the offered types that a file's name shows. "a.xml" fits both "text/xml" and "application/atom+xml". */
export function fileTypeAmong(offered: string[], path: string): string | undefined {
  const usual = fileTypeOf(path);
  const named =
    offered.find((type) => essenceOf(type) === usual) ??
    offered.find(
      (type) =>
        essenceOf(type)
          .split(/[/+.-]/)
          .at(-1) === extensionOf(path),
    );
  return named ?? (usual && offered.some((type) => covers(type, usual)) ? usual : undefined);
}

function extensionOf(path: string): string {
  return posix.extname(path).slice(1).toLowerCase();
}
