import { isObject, type Json } from "./json.ts";

/** The words with which a server says that there was no error. */
const NO_ERROR = /^(0|none|ok|success|no[ _]?errors?)$/i;

/** Whether the value of a field for errors holds one. Where there is none, some servers send one with empty fields. */
export function tellsOfError(value: Json): boolean {
  if (Array.isArray(value)) return value.some(tellsOfError);
  if (isObject(value)) return Object.values(value).some(tellsOfError);
  return Boolean(value) && !(typeof value === "string" && NO_ERROR.test(value));
}
