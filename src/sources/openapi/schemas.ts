// Turns a description's schemas, of any OpenAPI version, into JSON Schema that takes every valid value.
import { isObject, type Json, type JsonObject, listOf, mapValues, objectOf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { CLEARS } from "../../core/leeway.ts";
import type { Convert, Refer } from "../api/definitions.ts";
import type { Documents } from "./documents.ts";
import { isLargeInteger, typed } from "./literals.ts";

const DOC_CHARS = 600;
const TYPES = new Set<Json>(["string", "integer", "number", "boolean", "null", "array", "object"]);
const NUMERIC =
  "minimum maximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties".split(" ");
const COPIED = ["format", "pattern", "deprecated", CLEARS];

/** A result's schema keeps only what tells its shape. */
export function conversionOf(top: JsonObject, documents: Documents, use: "input" | "result"): Convert {
  const isInput = use === "input";
  return (refer) => convert(top, refer, []);

  /** `setByServer` names the read-only fields of the object that this schema is a part of. */
  function convert(schema: Json | undefined, refer: Refer, setByServer: string[]): JsonObject {
    if (!isObject(schema)) return {};
    const inner = (item: Json | undefined): JsonObject => convert(item, refer, []);
    const readOnly = [...setByServer, ...(isInput ? readOnlyFields(schema, documents) : [])];
    const parts = (items: Json | undefined): Json[] =>
      listOf(items).map((item) => convert(item, refer, readOnly));
    const { $ref } = schema;
    const out =
      typeof $ref === "string" ? refer($ref, (own) => convert(documents.target($ref), own, [])) : {};

    const types = [schema.type ?? []].flat().map((type) => (type === "file" ? "string" : type));
    if (types.length > 0 && types.every((type) => TYPES.has(type)))
      out.type = types.length > 1 ? types : types[0]!;
    if (schema.format === "int-or-string" || schema["x-kubernetes-int-or-string"] === true)
      out.type = ["string", "integer"];
    if (schema.nullable === true || schema["x-nullable"] === true) out.nullable = true;
    // Some descriptions put the choices of a list's items on the list itself.
    const values = out.type === "array" ? [] : listOf(schema.enum).map((value) => typed(value, out.type));
    // With choices of the wrong type, no value at all would be valid.
    const isEnum = values.length > 0 && values.every((value) => value !== undefined);
    if (isEnum && (isInput || !values.some(isLargeInteger))) out.enum = [...new Set(values)];
    if (isObject(schema.properties)) out.properties = mapValues(schema.properties, inner);
    if (isObject(schema.items)) out.items = inner(schema.items);
    if (Array.isArray(schema.prefixItems)) out.prefixItems = schema.prefixItems.map(inner);
    if (isObject(schema.patternProperties))
      out.patternProperties = mapValues(schema.patternProperties, inner);
    const others = schema.additionalProperties;
    if (others !== undefined) out.additionalProperties = isObject(others) ? inner(others) : others !== false;
    const required = listOf(schema.required).filter(
      (key) => typeof key === "string" && !readOnly.includes(key),
    );
    if (required.length > 0) out.required = [...new Set(required)];

    // Descriptions write `oneOf` for choices that overlap, which would refuse a value that fits two.
    const [choices, ...more] = [parts(schema.anyOf), parts(schema.oneOf)].filter((list) => list.length > 0);
    const all = [...parts(schema.allOf), ...more.map((anyOf) => ({ anyOf }))];
    if (choices) out.anyOf = choices;
    if (all.length > 0) out.allOf = all;
    return isInput ? Object.assign(out, limitsOf(schema, out.type)) : out;
  }
}

function readOnlyFields(schema: JsonObject, documents: Documents): string[] {
  if (!schema.required && !schema.allOf) return [];
  const fields = Object.entries(objectOf(documents.flatten(schema).properties));
  return fields.flatMap(([key, field]) => (documents.flatten(field).readOnly === true ? key : []));
}

function limitsOf(schema: JsonObject, type: Json | undefined): JsonObject {
  const out: JsonObject = {};
  if (typeof schema.description === "string") out.description = clip(schema.description, DOC_CHARS);
  for (const keyword of COPIED) if (schema[keyword] !== undefined) out[keyword] = schema[keyword];
  for (const keyword of ["const", "default"]) {
    const value = typed(schema[keyword], type);
    if (value !== undefined) out[keyword] = value;
  }
  if (typeof out.pattern !== "string") delete out.pattern;
  for (const keyword of NUMERIC) if (typeof schema[keyword] === "number") out[keyword] = schema[keyword];
  // Before OpenAPI 3.1, these two are flags on `minimum` and `maximum`.
  for (const [keyword, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    const value = schema[keyword] === true ? schema[bound] : schema[keyword];
    if (typeof value === "number") out[keyword] = value;
  }
  return out;
}
