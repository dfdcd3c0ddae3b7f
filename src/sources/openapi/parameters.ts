// An operation's parameters, as the arguments of its tool.
import { type JsonObject, listOf, objectOf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { isJsonType } from "../api/answer.ts";
import type { Documents } from "./documents.ts";
import { essenceOf, FORM } from "./media-types.ts";
import { OWN_KEYS, type Parameter } from "./model.ts";
import { styledOf } from "./styles.ts";

const PLACES = ["path", "query", "querystring", "header", "cookie"];
/** The gateway sets these. With a method override, a script could turn a read into a write. */
const OWN_HEADERS =
  /^(accept(-encoding)?|content-(type|length)|(proxy-)?authorization|cookie|host|connection|upgrade|expect|keep-alive|transfer-encoding|x-(http-)?method(-override)?)$/i;
/** The ways to write in a path that a value may span segments: `{+name}`, `{name+}` and `{name=shelves/*}`. */
const SPANNING = /^\+|\+$|=.*/;

/** Whether the entry's credentials go in this place, so that a script may not fill it. */
export type IsCredential = (place: string, name: string) => boolean;

/** The path's come first, in its order, so that they can be given by position. */
export function parametersOf(
  path: string,
  operation: JsonObject,
  documents: Documents,
  isCredential: IsCredential,
): { parameters: Parameter[]; properties: JsonObject } {
  const written = listOf(operation.parameters).map(objectOf);
  const odd = written.find((each) => typeof each.name !== "string" || !PLACES.includes(each.in as string));
  if (odd)
    throw new Error(
      `it has a parameter with no name, or in an unknown place (${clip(JSON.stringify(odd), 80)})`,
    );
  const inPath = [...new Set(path.match(/(?<=\{)[^{}]+(?=\})/g))].map((name): JsonObject => {
    const names = [name, name.replace(SPANNING, "")];
    const declared = written.find((each) => each.in === "path" && names.includes(each.name as string));
    return { ...declared, name, in: "path", ...(SPANNING.test(name) && { allowReserved: true }) };
  });
  const isOwn = (place: string, name: string): boolean =>
    isCredential(place, name) || (place === "header" && OWN_HEADERS.test(name));
  const others = PLACES.slice(1).flatMap((place) =>
    written.filter((each) => each.in === place && !isOwn(place, each.name as string)),
  );

  const properties: JsonObject = {};
  const parameters = [...inPath, ...others].map((each): Parameter => {
    const place = (each.in === "querystring" ? "query" : each.in) as Parameter["in"];
    const name = each.name as string;
    const own = place === "path" ? name.replace(SPANNING, "") : name;
    const key = Object.hasOwn(properties, own) || OWN_KEYS.includes(own) ? `${own}_${place}` : own;
    const [type = "", media] = Object.entries(objectOf(each.content))[0] ?? [];
    const schema = objectOf(media ? documents.follow(media).schema : each.schema);
    properties[key] =
      typeof each.description === "string" ? { ...schema, description: each.description } : schema;
    const usual = place === "path" || place === "header" ? "simple" : "form";
    const styled = styledOf(isJsonType(type) ? { ...each, style: "json" } : each, usual);
    // OpenAPI 3.2's "querystring" is the whole query. As a form, that is just what an exploded object gives.
    if (each.in === "querystring" && essenceOf(type) !== FORM) styled.isNameless = true;
    return {
      key,
      name,
      in: place,
      ...styled,
      ...((place === "path" || each.required === true) && { isRequired: true }),
    };
  });
  return { parameters, properties };
}
