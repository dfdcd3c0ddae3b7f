// An OpenAPI description as it is cached: plain data, the same for every version of the format.
import { objectOf } from "../../platform/json.ts";
import { NEXT_PAGE } from "../../core/source.ts";
import type { Linked } from "../api/definitions.ts";
import type { Offer } from "../api/dialect.ts";
import type { Key } from "../api/exchange.ts";

export const BODY_KEY = "request_body";
export const SAVE_KEY = "save_to";
/** No parameter or field may be an argument under one of these names. */
export const OWN_KEYS = [BODY_KEY, NEXT_PAGE];

export interface Description {
  endpoints: Endpoint[];
  refused: Offer["refused"];
  inputs: Linked[];
  results: Linked[];
  /** The first of its `servers`, with variables filled in. It may be relative. */
  server?: string;
  schemes: Record<string, Scheme>;
  oauth?: { authorizationUrl?: string; tokenUrl: string };
  summary?: string;
  /** Whether the schema of an input holds a marked integer. */
  hasLargeIntegers?: boolean;
}

export interface Scheme extends Omit<Key, "value"> {
  /** The word that leads the value of an Authorization header. */
  prefix?: string;
}

export interface Endpoint {
  name: string;
  method: string;
  path: string;
  doc: string;
  server?: string;
  parameters: Parameter[];
  body?: Body;
  input: Linked;
  result?: Linked;
  /** The media types of its successes. */
  produces: string[];
  /** The keyword that names a file for the answer. */
  saveKey?: string;
  /** The options whose names its own arguments have. */
  shadowed?: string[];
  /** Whether it says that it pages by Link headers. */
  hasLinks?: boolean;
  /** Each alternative names the schemes that it needs together. Left out where the description is silent. */
  security?: string[][];
}

/** How a value is written. `style` is "json" for a parameter with `content`. */
export interface Styled {
  style: string;
  explode: boolean;
  allowReserved?: boolean;
  /** Set for a value that is the whole query, with no name before it. */
  isNameless?: boolean;
}

export interface Parameter extends Styled {
  /** The tool's argument, which differs from `name` where two places use one name. */
  key: string;
  name: string;
  in: "path" | "query" | "header" | "cookie";
  isRequired?: boolean;
}

export interface Body {
  /** In the order in which they are preferred. */
  formats: Format[];
  isRequired: boolean;
  /** The fields that are arguments of their own. */
  fields: string[];
}

export type Shape = "dict" | "list" | "text" | "other";

/** One media type of a body. An "attachment" is a multipart body of files whose parts the description does not name. */
export interface Format {
  kind: "json" | "form" | "multipart" | "text" | "attachment" | "file";
  /** It may have a wildcard. */
  type: string;
  /** The values for which it is chosen when the script names no media type. */
  takes: Shape[];
  /** The fields that only other formats have. */
  lacks?: string[];
  /** The fields that hold paths of files. */
  files?: string[];
  encodings?: Record<string, Encoding>;
}

/** How one field of a form is written. Its `contentType` decides that only where it has no style. */
export interface Encoding {
  styled?: Styled;
  contentType?: string;
}

/** Whether the method changes a stored record, where a null clears a field and leaving it out may not. */
export function isUpdate(method: string): boolean {
  return method === "PATCH" || method === "PUT";
}

/** Whether this argument may be all that keeps a DELETE from taking a whole collection. */
export function deletesByFilter({ method, path, parameters, body, input }: Endpoint, key: string): boolean {
  if (method !== "DELETE" || /\}\/?$/.test(path)) return false;
  const isFlag = objectOf(objectOf(input.schema.properties)[key]).type === "boolean";
  const isInQuery = parameters.some((each) => each.key === key && each.in === "query");
  return !isFlag && (isInQuery || body?.fields.includes(key) === true);
}
