import { isObject, isText, type Json, listOf, objectOf, stringOf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";

const LABEL_CHARS = 120;
const CODES = ["number", "identifier", "key", "sku", "reference"];
const TITLES = ["title", "name", "subject", "summary", "displayname", "fullname", "label", "filename"];
const PEOPLE = ["email", "login", "username"];
const PARTIES = ["customer", "customername", "client", "company", "vendor"];
const TEXTS = ["description", "text", "body", "message"];

type Fields = ReadonlyMap<string, Json>;

/**
 * A short name for a record, such as "INV-0001, Acme". It comes only from fields that we know as names, so that no
 * secret gets into it. `mask` comes before the cut, which could leave half a secret.
 */
export function labelOf(
  fields: Fields,
  kind = "",
  id = "",
  mask = (text: string): string => text,
): string | undefined {
  const first = (names: string[]): string | undefined =>
    names.map((name) => textOf(fields.get(name) ?? fields.get(kind + name))).find(Boolean);
  const person = [first(["firstname"]), first(["lastname"])].filter(Boolean).join(" ");
  const title =
    first(TITLES) || pageTitle(fields) || person || first(PEOPLE) || first(PARTIES) || first(TEXTS);
  // Some records have a secret under `key`, so only one such as "ENG-12" counts.
  const code = first(
    CODES.filter((name) => name !== "key" || /^[A-Z]+-\d+$/.test(stringOf(fields.get(name)))),
  );
  const parts = new Set([code === id ? undefined : code, title].filter(Boolean));
  return parts.size > 0
    ? clip(mask([...parts].join(", ")).replaceAll(/[\t\n\r]+/g, " "), LABEL_CHARS)
    : undefined;
}

function textOf(value: Json | undefined): string {
  if (isObject(value)) return textOf(value.name ?? value.rendered ?? value.title);
  // Notion writes a text as a list of pieces.
  if (Array.isArray(value)) return value.map((piece) => stringOf(objectOf(piece).plain_text)).join("");
  return isText(value) ? value.trim() : "";
}

/** In Notion, the user names the property that holds a page's title. */
function pageTitle(fields: Fields): string {
  return textOf(
    listOf(objectOf([...fields.values()].find((field) => objectOf(field).type === "title")).title),
  );
}
