// Writes values in the styles that OpenAPI names for paths, queries, headers, cookies and forms.
import { isObject, type Json, type JsonObject, stringifyJson } from "../../platform/json.ts";
import type { Styled } from "./model.ts";

const SEPARATORS = new Map([
  ["spaceDelimited", " "],
  ["pipeDelimited", "|"],
  ["tabDelimited", "\t"],
]);

/** How a description says that a parameter or a field is written. */
export function styledOf(written: JsonObject, usualStyle: string): Styled {
  const style = typeof written.style === "string" ? written.style : usualStyle;
  const explode = (written.explode ?? style === "form") === true;
  return { style, explode, ...(written.allowReserved === true && { allowReserved: true }) };
}

/** A string as it is, and anything else as JSON. An exact decimal is a marked string, and gives its digits. */
export function plainText(value: Json): string {
  if (value === null) return "";
  const json = stringifyJson(value);
  return typeof value === "string" && json.startsWith('"') ? value : json;
}

function encoded(value: Json, allowReserved = false): string {
  const text = encodeURIComponent(plainText(value));
  // "&", "#" and "+" stay encoded, or a value could end itself and add another parameter.
  return allowReserved ? text.replaceAll(/%(3A|2F|3F|40|24|2C|3B|3D|5B|5D)/g, decodeURIComponent) : text;
}

/** The `name=value` pairs for a query, a form or a cookie. */
export function pairsOf(name: string, value: Json, { style, explode, allowReserved }: Styled): string[] {
  const encode = (item: Json): string => encoded(item, allowReserved);
  const key = encodeURIComponent(name);
  if (style === "json") return [`${key}=${encode(stringifyJson(value))}`];
  if (typeof value !== "object" || value === null) return [`${key}=${encode(value)}`];
  const items = Object.values(value);
  const isNested = items.some((item) => typeof item === "object" && item !== null);
  // No other style can write nested values. An empty one is how Stripe clears a field.
  if (style === "deepObject" || isNested) {
    if (items.length === 0) return [`${key}=`];
    const deep = { style: "deepObject", explode, allowReserved };
    return Object.entries(value).flatMap(([inner, item]) => pairsOf(`${name}[${inner}]`, item, deep));
  }
  if (!explode) return [`${key}=${simpleText(value, { style, explode }, encode)}`];
  return Object.entries(value).map(
    ([inner, item]) => `${isObject(value) ? encodeURIComponent(inner) : key}=${encode(item)}`,
  );
}

/** What stands for a parameter in a path. */
export function pathText(name: string, value: Json, styled: Styled): string {
  if (styled.style === "matrix") return `;${pairsOf(name, value, styled).join(";")}`;
  if (styled.style === "label") return `.${simpleText(value, styled, encoded, styled.explode ? "." : ",")}`;
  return simpleText(value, styled, encoded);
}

/** A value with no name before it. A comma between its items is never encoded, and the other separators are. */
export function simpleText(
  value: Json,
  { style, explode }: Styled,
  encode = plainText,
  separator = SEPARATORS.has(style) ? encode(SEPARATORS.get(style)!) : ",",
): string {
  if (style === "json") return encode(stringifyJson(value));
  const items =
    isObject(value) && explode
      ? Object.entries(value).map(([key, item]) => `${encode(key)}=${encode(item)}`)
      : (isObject(value) ? Object.entries(value) : [value]).flat().map((item) => encode(item));
  return items.join(separator);
}
