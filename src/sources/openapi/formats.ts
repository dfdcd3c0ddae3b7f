// The media types in which an operation takes its body, and what each of them can hold.
import { type Json, type JsonObject, listOf, mapValues, objectOf, stringOf } from "../../platform/json.ts";
import { isJsonType, isTextType } from "../api/answer.ts";
import type { Documents } from "./documents.ts";
import { essenceOf, FORM, JSON_PATCH, kindOf, MULTIPART } from "./media-types.ts";
import type { Encoding, Format, Shape } from "./model.ts";
import { styledOf } from "./styles.ts";

const PREFERRED: Format["kind"][] = ["json", "form", "multipart", "text", "attachment", "file"];
const SHAPES = new Map<Json | undefined, Shape>([
  ["object", "dict"],
  ["array", "list"],
  ["string", "text"],
]);

/** A format, with the parts of its schema from which the tool's arguments are made. */
export interface Offered {
  format: Format;
  schema: Json;
  /** The fields of its object, and of all the object's alternatives. */
  fields: JsonObject;
  /** The fields that every alternative requires. */
  needed: string[];
  /** The alternatives that are no objects. */
  others: Json[];
}

/** In the order in which they are preferred. */
export function formatsOf(requestBody: JsonObject, documents: Documents): Offered[] {
  const content = Object.entries(objectOf(requestBody.content));
  const offered = content.map(([type, media]) =>
    offeredAs(type, documents.follow(media), documents, content.length === 1),
  );
  // Some generators offer JSON Patch first for every body, although the schema is that of a plain object.
  const rank = ({ format }: Offered): number =>
    PREFERRED.indexOf(format.kind) + (essenceOf(format.type) === JSON_PATCH ? 0.5 : 0);

  // A form cannot carry a file, so one that has a file's field is taken as multipart too.
  const form = content.find(([type]) => essenceOf(type) === FORM);
  if (form && !offered.some(({ format }) => format.kind === "multipart")) {
    const multipart = offeredAs(MULTIPART, documents.follow(form[1]), documents, false);
    if (multipart.format.files) offered.push(multipart);
  }
  return offered.toSorted((a, b) => rank(a) - rank(b));
}

/** `isOnly` says that the operation offers no other format. */
function offeredAs(type: string, media: JsonObject, documents: Documents, isOnly: boolean): Offered {
  const flat = documents.flatten(media.schema);
  const kind = kindWith(type, flat, documents, isOnly);
  const format: Format = { kind, type, takes: shapesOf(kind, flat, documents) };
  const schema = media.schema ?? {};
  if (!["json", "form", "multipart"].includes(kind))
    return { format, schema, fields: {}, needed: [], others: [] };

  const parts = fieldsOf(flat, documents);
  if (kind !== "json") format.encodings = mapValues(objectOf(media.encoding), encodingOf);
  if (kind === "multipart") {
    const files = Object.keys(parts.fields).filter(
      (key) =>
        holdsFile(parts.fields[key], format.encodings?.[key], documents) ||
        readsAsFile(documents.flatten(parts.fields[key]), isOnly && key === "file"),
    );
    if (files.length > 0) format.files = files;
  }
  return { format, schema, ...parts };
}

function kindWith(type: string, flat: JsonObject, documents: Documents, isOnly: boolean): Format["kind"] {
  const kind = kindOf(type);
  if (kind === "json" || kind === "form") return kind;
  // Java's generators describe each upload as an object, with a name, a size and so on.
  const item = documents.flatten(flat.items);
  const isFileList = flat.type === "array" && (isFile(item) || (isOnly && item.type === "object"));
  if (essenceOf(type) === MULTIPART && (isFile(flat) || isFileList)) return "attachment";
  if (isFile(flat)) return "file";
  return type.startsWith("*") && Object.keys(flat).length > 0 ? "json" : kind;
}

function shapesOf(kind: Format["kind"], flat: JsonObject, documents: Documents): Shape[] {
  if (kind === "form" || kind === "multipart") return ["dict"];
  if (kind === "attachment") return ["text", "list", "dict"];
  const types = choicesOf(flat, documents)
    .filter((choice) => !choice.anyOf && !choice.oneOf)
    .flatMap((choice) => choice.type ?? (choice.properties ? "object" : choice.items ? "array" : "any"));
  const isOpen = types.length === 0 || types.includes("any");
  const shapes: Shape[] = isOpen
    ? ["dict", "list", "text", "other"]
    : types.map((type) => SHAPES.get(type) ?? "other");
  if (kind === "json") return [...new Set(shapes)];
  // Where the schema of XML or YAML is an object, a str is more likely JSON that was dumped by mistake.
  return shapes.includes("text") || isFile(flat) ? ["text"] : [];
}

function isFile({ format, type, contentMediaType, contentEncoding }: JsonObject): boolean {
  return format === "binary" || type === "file" || (contentMediaType !== undefined && !contentEncoding);
}

/** OpenAPI 3.1 may mark a file only by giving its field a media type in place of a type. */
function holdsFile(field: Json | undefined, encoding: Encoding | undefined, documents: Documents): boolean {
  const type = encoding?.contentType;
  const isBinary = type !== undefined && !isJsonType(type) && !isTextType(type);
  return choicesOf(field, documents)
    .flatMap((choice) => (choice.items ? [choice, documents.flatten(choice.items)] : [choice]))
    .some((each) => isFile(each) || (isBinary && each.type === undefined && !each.properties));
}

/** Some descriptions give an upload the type of plain text, and say what it is only in its name or in words. */
function readsAsFile(
  { type, format, contentEncoding, description }: JsonObject,
  isNamedFile: boolean,
): boolean {
  if (type !== "string" || format === "byte" || format === "base64" || contentEncoding) return false;
  const words = stringOf(description);
  return isNamedFile || (/\bfile contents?\b/i.test(words) && /\bmultipart\b/i.test(words));
}

function encodingOf(written: Json): Encoding {
  const { style, explode, allowReserved, contentType } = objectOf(written);
  return {
    styled:
      (style ?? explode ?? allowReserved) === undefined ? undefined : styledOf(objectOf(written), "form"),
    contentType: typeof contentType === "string" ? contentType : undefined,
  };
}

/** A schema and its alternatives. */
export function choicesOf(schema: Json | undefined, documents: Documents): JsonObject[] {
  const flat = documents.flatten(schema);
  return [flat, ...listOf(flat.anyOf ?? flat.oneOf).map((each) => documents.flatten(each))];
}

function fieldsOf(flat: JsonObject, documents: Documents): Omit<Offered, "format" | "schema"> {
  const written = listOf(flat.anyOf ?? flat.oneOf);
  const branches = written.map((branch) => documents.flatten(branch));
  const isRecord = ({ type = "object", anyOf, oneOf }: JsonObject): boolean =>
    [type].flat().includes("object") && !anyOf && !oneOf;
  const records = branches.filter(isRecord);
  const fields: JsonObject = {};
  for (const key of new Set(records.flatMap((record) => Object.keys(objectOf(record.properties))))) {
    fields[key] = { anyOf: records.flatMap((record) => objectOf(record.properties)[key] ?? []) };
    const [only, second] = listOf(objectOf(fields[key]).anyOf);
    if (only && !second) fields[key] = only;
  }
  Object.assign(fields, objectOf(flat.properties));
  const inEvery = listOf(records[0]?.required).filter((key) =>
    records.every(({ required }) => listOf(required).includes(key)),
  );
  return {
    fields,
    needed: [...listOf(flat.required), ...inEvery].map(String),
    others: written.filter((_, index) => !isRecord(branches[index]!) && branches[index]!.type !== "null"),
  };
}
