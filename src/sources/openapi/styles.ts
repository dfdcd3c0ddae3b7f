// Writes values in the styles that OpenAPI names for paths, queries, headers, cookies and forms.
import { isObject, isText, type Json, type JsonObject, stringifyJson } from "../../platform/json.ts";
import type { Styled } from "./model.ts";

const SEPARATORS = new Map([
  ["spaceDelimited", " "],
  ["pipeDelimited", "|"],
  ["tabDelimited", "\t"],
]);

export const FORM_STYLE: Styled = { style: "form", explode: true };

/** How a description says that a parameter or a field is written. */
export function styledOf(written: JsonObject, usualStyle: string): Styled {
  const style = typeof written.style === "string" ? written.style : usualStyle;
  const explode = (written.explode ?? (style === "form" || style === "cookie")) === true;
  const allowReserved = written.allowReserved === true || written["x-ms-skip-url-encoding"] === true;
  return { style, explode, ...(allowReserved && { allowReserved }) };
}

/** A string as it is, and anything else as JSON. An exact decimal is a marked string, and gives its digits. */
export function plainText(value: Json): string {
  if (value === null) return "";
  return isText(value) ? value : stringifyJson(value);
}

function encoded(value: Json, allowReserved = false): string {
  const text = encodeURIComponent(plainText(value));
  // "&", "#" and "+" stay encoded, or a value could end itself and add another parameter.
  return allowReserved ? restored(text, /%(3A|2F|3F|40|24|2C|3B|3D|5B|5D)/g) : text;
}

/** Encoded text with its `reserved` characters put back, and with the escapes that the script wrote itself. */
function restored(text: string, reserved: RegExp): string {
  return text.replaceAll(reserved, decodeURIComponent).replaceAll(/%25(?=[\dA-F]{2})/gi, "%");
}

/** The `name=value` pairs for a query, a form or a cookie. */
export function pairsOf(name: string, value: Json, styled: Styled): string[] {
  const { style, explode, allowReserved, isNameless } = styled;
  const isRaw = style === "cookie";
  const encode = (item: Json): string => (isRaw ? plainText(item) : encoded(item, allowReserved));
  const keyOf = (text: string): string => (isRaw ? text : encodeURIComponent(text));
  const key = keyOf(name);
  if (isNameless) return [encode(style === "json" ? stringifyJson(value) : value)];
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
    ([inner, item]) => `${isObject(value) ? keyOf(inner) : key}=${encode(item)}`,
  );
}

/** Many servers do not decode a cookie, so what may stand in one stays as it is. Those that do read it the same. */
export function cookiePairs(name: string, value: Json, styled: Styled): string[] {
  const pairs = pairsOf(name, value, styled);
  if (styled.style === "cookie") return pairs;
  return pairs.map((pair) => pair.replaceAll(/(?<==.*)%(23|24|2B|2F|3A|3D|3F|40|7C)/g, decodeURIComponent));
}

/** What stands for a parameter in a path. */
export function pathText(name: string, value: Json, styled: Styled): string {
  if (styled.style === "matrix") return `;${pairsOf(name, value, styled).join(";")}`;
  // "?" and "#" stay encoded, or a value could end the path.
  const encode = (item: Json): string =>
    styled.allowReserved ? restored(encoded(item), /%(3A|2F|40|24|26|2B|2C|3B|3D)/g) : encoded(item);
  if (styled.style === "label") return `.${simpleText(value, styled, encode, styled.explode ? "." : ",")}`;
  return simpleText(value, styled, encode);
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
