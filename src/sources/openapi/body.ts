// An operation's request body, as the arguments of its tool.
import { type Json, type JsonObject, listOf, mapValues, objectOf } from "../../platform/json.ts";
import { isJsonType, isTextType } from "../api/answer.ts";
import type { Documents } from "./documents.ts";
import { type Body, BODY_KEY, type Encoding, OWN_KEYS } from "./model.ts";
import { styledOf } from "./styles.ts";

const FILE = { type: "string", description: "The path of a file in the sandbox." };

export interface BodyArguments {
  body: Body;
  properties: JsonObject;
  required: string[];
}

/** A field whose name is `taken` stays inside `request_body`. */
export function bodyOf(
  requestBody: JsonObject,
  taken: string[],
  documents: Documents,
): BodyArguments | undefined {
  const choices = Object.entries(objectOf(requestBody.content)).map(([type, media]) => {
    const flat = documents.flatten(objectOf(media).schema);
    return { type, media: objectOf(media), flat, kind: kindOf(type, flat) };
  });
  const rank = ({ kind, flat, media }: (typeof choices)[number]): number =>
    kind === "multipart" && filesIn(objectOf(flat.properties), media, documents).length > 0
      ? -1
      : ["json", "form", "multipart", "text", "file"].indexOf(kind);
  const [chosen] = choices.toSorted((a, b) => rank(a) - rank(b));
  if (!chosen) return undefined;

  const { kind, flat, media } = chosen;
  const wildcard =
    { json: "application/json", text: "text/plain" }[kind as string] ?? "application/octet-stream";
  const type = chosen.type.includes("*") ? wildcard : chosen.type;
  const body: Body = { kind, type, isRequired: requestBody.required === true, fields: [] };
  const whole = (schema: Json): BodyArguments => ({
    body,
    properties: { [BODY_KEY]: schema },
    required: body.isRequired ? [BODY_KEY] : [],
  });
  if (kind === "file") {
    body.fileTypes = choices.flatMap((choice) => (choice.kind === "file" ? choice.type : []));
    return whole(FILE);
  }
  if (kind === "text") return whole({ type: "string", description: `The body, as ${type}.` });

  const { fields, needed, others } = fieldsOf(flat, documents);
  if (kind !== "json") body.encodings = mapValues(objectOf(media.encoding), encodingOf);
  if (kind === "multipart") {
    body.files = filesIn(fields, media, documents);
    for (const key of body.files) {
      const isList = choicesOf(fields[key], documents).some((each) => [each.type].flat().includes("array"));
      fields[key] = isList ? { type: "array", items: FILE } : FILE;
    }
  }
  if (Object.keys(fields).length === 0)
    return whole(kind === "json" ? (media.schema ?? {}) : { type: "object" });

  const isReadOnly = (key: string): boolean => documents.flatten(fields[key]).readOnly === true;
  const keys = Object.keys(fields).filter((key) => !isReadOnly(key));
  body.fields = keys.filter((key) => !OWN_KEYS.includes(key) && !taken.includes(key));
  const inside = Object.keys(fields).filter((key) => !body.fields.includes(key));
  // The fields of an optional body are needed only once it is given, which the server can judge.
  const required = body.isRequired && others.length === 0 ? needed.filter((key) => keys.includes(key)) : [];
  const pick = (names: string[]): JsonObject => Object.fromEntries(names.map((key) => [key, fields[key]!]));
  const rest: JsonObject = {
    type: "object",
    properties: pick(inside),
    required: required.filter((key) => inside.includes(key)),
    ...(flat.additionalProperties !== undefined && { additionalProperties: flat.additionalProperties }),
  };
  const description =
    "The body as one dict. Its fields may be keywords instead, unless a parameter has their name.";
  return {
    body,
    properties: {
      ...pick(body.fields),
      [BODY_KEY]: { description, ...(others.length > 0 ? { anyOf: [rest, ...others] } : rest) },
    },
    required: [...new Set(required.map((key) => (inside.includes(key) ? BODY_KEY : key)))],
  };
}

function kindOf(type: string, flat: JsonObject): Body["kind"] {
  if (isJsonType(type)) return "json";
  if (/^application\/x-www-form-urlencoded/i.test(type)) return "form";
  if (/^multipart\//i.test(type) && !isFile(flat)) return "multipart";
  if (isFile(flat)) return "file";
  if (isTextType(type)) return "text";
  return type.startsWith("*") && Object.keys(flat).length > 0 ? "json" : "file";
}

function isFile({ format, type, contentMediaType, contentEncoding }: JsonObject): boolean {
  return format === "binary" || type === "file" || (contentMediaType !== undefined && !contentEncoding);
}

function encodingOf(written: Json): Encoding {
  const { style, explode, allowReserved, contentType } = objectOf(written);
  return {
    styled:
      (style ?? explode ?? allowReserved) === undefined ? undefined : styledOf(objectOf(written), "form"),
    contentType: typeof contentType === "string" ? contentType : undefined,
  };
}

/** The fields that hold files. OpenAPI 3.1 may mark one only by giving it a media type in place of a type. */
function filesIn(fields: JsonObject, media: JsonObject, documents: Documents): string[] {
  return Object.keys(fields).filter((key) => {
    const { contentType } = encodingOf(objectOf(media.encoding)[key] ?? {});
    const isBinary = contentType !== undefined && !isJsonType(contentType) && !isTextType(contentType);
    return choicesOf(fields[key], documents)
      .flatMap((choice) => (choice.items ? [choice, documents.flatten(choice.items)] : [choice]))
      .some((each) => isFile(each) || (isBinary && each.type === undefined && !each.properties));
  });
}

/** A schema and its alternatives. */
function choicesOf(schema: Json | undefined, documents: Documents): JsonObject[] {
  const flat = documents.flatten(schema);
  return [flat, ...listOf(flat.anyOf ?? flat.oneOf).map((each) => documents.flatten(each))];
}

/** The fields of an object and of all its alternatives, those that every one needs, and the alternatives that are no objects. */
function fieldsOf(
  flat: JsonObject,
  documents: Documents,
): { fields: JsonObject; needed: string[]; others: Json[] } {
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
