// An operation's request body, as the arguments of its tool.
import { type Json, type JsonObject, mapValues, objectOf } from "../../platform/json.ts";
import { CLEARS, PATH_FORMAT } from "../../core/leeway.ts";
import type { Documents } from "./documents.ts";
import { choicesOf, formatsOf, type Offered } from "./formats.ts";
import { essenceOf, JSON_PATCH } from "./media-types.ts";
import { type Body, BODY_KEY, isUpdate, OWN_KEYS } from "./model.ts";

const FILE = { type: "string", format: PATH_FORMAT };
const FILES = { type: "array", items: FILE };
const FILE_DOC = "The path of a file in the sandbox.";

export interface BodyArguments {
  body: Body;
  properties: JsonObject;
  required: string[];
  /** The arguments that come first in the signature, because the description requires them. */
  leading: string[];
}

/** A field whose name is `taken` stays inside `request_body`. */
export function bodyOf(
  method: string,
  requestBody: JsonObject,
  taken: string[],
  documents: Documents,
): BodyArguments | undefined {
  const offered = formatsOf(requestBody, documents);
  // The main format gives the arguments their order.
  const main = offered.find(({ format }) => format.files) ?? offered[0];
  if (!main) return undefined;
  const formats = offered.map(({ format }) => format);
  const body: Body = { formats, isRequired: requestBody.required === true, fields: [] };
  if (Object.keys(main.fields).length > 0) return withFields(method, body, main, offered, taken, documents);

  const schema = eitherOf([wholeSchemaOf(main), ...alternativesTo(main, offered)]);
  const required = body.isRequired ? [BODY_KEY] : [];
  return { body, properties: { [BODY_KEY]: schema }, required, leading: required };
}

function withFields(
  method: string,
  body: Body,
  main: Offered,
  offered: Offered[],
  taken: string[],
  documents: Documents,
): BodyArguments {
  const records = [...new Set([main, ...offered])].filter(({ fields }) => Object.keys(fields).length > 0);
  const fields = fieldsAmong(records, documents);
  for (const { format, fields: own } of records) {
    const lacked = Object.keys(fields).filter((key) => !Object.hasOwn(own, key));
    if (lacked.length > 0) format.lacks = lacked;
  }

  const keys = Object.keys(fields).filter((key) => documents.flatten(fields[key]).readOnly !== true);
  body.fields = keys.filter((key) => !OWN_KEYS.includes(key) && !taken.includes(key));
  const inside = Object.keys(fields).filter((key) => !body.fields.includes(key));
  // The fields of an optional body are needed only once it is given, which the server can judge.
  const isFixed = body.isRequired && main.others.length === 0;
  const needed = isFixed ? main.needed.filter((key) => keys.includes(key)) : [];
  // A patch holds only what changes, and a default that codemode filled in would overwrite the stored value.
  const isLeftToPatch = (key: string): boolean =>
    method === "PATCH" &&
    (body.formats.some(({ type }) => type.includes("merge-patch")) ||
      documents.flatten(fields[key]).default !== undefined);
  const required = needed.filter(
    (key) => records.every((record) => record.needed.includes(key)) && !isLeftToPatch(key),
  );

  const pick = (names: string[]): JsonObject => Object.fromEntries(names.map((key) => [key, fields[key]!]));
  const { additionalProperties } = documents.flatten(main.schema);
  const rest: JsonObject = {
    type: "object",
    properties: pick(inside),
    required: required.filter((key) => inside.includes(key)),
    ...(additionalProperties !== undefined && { additionalProperties }),
  };
  const description =
    "The body as one dict. Its fields may be keywords instead, unless a parameter has their name." +
    (isUpdate(method) ? " None is sent as null, so leave out a field that is to stay as it is." : "");
  const whole = eitherOf([rest, ...main.others, ...alternativesTo(main, offered, { hasDict: true })]);
  // Descriptions seldom say that a field can be cleared, and Swagger 2 has no word for it.
  const keywords = mapValues(pick(body.fields), (field, key): Json => {
    const isClearable = isUpdate(method) && !required.includes(key);
    return isClearable ? { ...objectOf(field), nullable: true, [CLEARS]: true } : field;
  });
  const argumentsOf = (names: string[]): string[] => [
    ...new Set(names.map((key) => (inside.includes(key) ? BODY_KEY : key))),
  ];
  return {
    body,
    properties: { ...keywords, [BODY_KEY]: { description, ...objectOf(whole) } },
    required: argumentsOf(required),
    leading: argumentsOf(needed),
  };
}

/** The fields of all formats. One that holds a file in any of them takes its path. */
function fieldsAmong(records: Offered[], documents: Documents): JsonObject {
  const keys = new Set(records.flatMap(({ fields }) => Object.keys(fields)));
  const schemaOf = (key: string): Json => {
    const upload = records.find(({ format }) => format.files?.includes(key));
    if (!upload)
      return eitherOf(records.flatMap(({ fields }) => (Object.hasOwn(fields, key) ? [fields[key]!] : [])));
    const isList = choicesOf(upload.fields[key], documents).some(({ type }) =>
      [type].flat().includes("array"),
    );
    return { ...(isList ? FILES : FILE), description: FILE_DOC };
  };
  return Object.fromEntries([...keys].map((key) => [key, schemaOf(key)]));
}

/** What `request_body` may be in the other formats. With `hasDict`, the fields of their objects are keywords already. */
function alternativesTo(main: Offered, offered: Offered[], { hasDict = false } = {}): Json[] {
  const isNew = ({ format }: Offered): boolean =>
    format.takes.some((shape) => !main.format.takes.includes(shape) && !(hasDict && shape === "dict"));
  const alternatives = offered.filter((each) => each !== main && isNew(each)).map(wholeSchemaOf);
  // A JSON Patch is a list, also where Swagger 2 gives it the one schema that all the formats share.
  const patch = offered.find(({ format }) => essenceOf(format.type) === JSON_PATCH);
  if (patch && !patch.format.takes.includes("list")) alternatives.push({ type: "array" });
  return alternatives;
}

function wholeSchemaOf({ format: { kind, type }, schema }: Offered): Json {
  if (kind === "json") return schema;
  if (kind === "text") return { type: "string", description: `The body, as ${type}.` };
  if (kind === "file") return { ...FILE, description: FILE_DOC };
  if (kind !== "attachment") return { type: "object" };
  const description = `${FILE_DOC} Its part is named "file". For another name, pass {name: path}.`;
  return {
    anyOf: [FILE, FILES, { type: "object", additionalProperties: { anyOf: [FILE, FILES] } }],
    description,
  };
}

/** A schema that takes what any of these takes. */
function eitherOf(schemas: Json[]): Json {
  const same = [...new Set(schemas)];
  if (same.length === 1) return same[0]!;
  const distinct = [...new Map(same.map((schema) => [JSON.stringify(schema), schema])).values()];
  return distinct.length === 1 ? distinct[0]! : { anyOf: distinct };
}
