// Reads JSON Schemas of any dialect and any quality. Nothing here throws on a malformed one.
import { atPointer, isObject, type Json, type JsonObject, listOf, objectOf } from "../platform/json.ts";

/** Keeps a long chain of references within the stack. */
const MAX_PARTS = 200;

/** The schema with its `$ref` and `allOf` folded in. Its properties are left as they are. */
export function flatten(schema: Json | undefined, root: JsonObject, seen = new Set<Json>()): JsonObject {
  if (!isObject(schema) || seen.has(schema) || seen.size > MAX_PARTS) return {};
  if (schema.$ref === undefined && schema.allOf === undefined) return schema;
  seen.add(schema);
  const { $ref: _ref, allOf, ...own } = schema;
  const parts = [targetOf(schema, root), ...listOf(allOf)].map((part) => flatten(part, root, seen));
  return [...parts, own].reduce(combine);
}

/** What a schema's `$ref` points to within `root`. */
export function targetOf({ $ref }: JsonObject, root: JsonObject): Json | undefined {
  return typeof $ref === "string" && $ref.startsWith("#") ? atPointer(root, $ref.slice(1)) : undefined;
}

/** The alternatives of `anyOf` and `oneOf`. */
export function branchesOf(schema: JsonObject): Json[] {
  return [...listOf(schema.anyOf), ...listOf(schema.oneOf)];
}

function combine(first: JsonObject, second: JsonObject): JsonObject {
  const both = { ...first, ...second };
  if (first.properties && second.properties) {
    both.properties = { ...objectOf(first.properties), ...objectOf(second.properties) };
  }
  if (first.required && second.required) both.required = [first.required, second.required].flatMap(listOf);
  return both;
}
