// Ajv's time to compile grows faster than a schema does, and nothing else runs meanwhile. So a large schema is cut
// down to the part that one value touches.
import { atPointer, isObject, type Json, type JsonObject, mapValues, objectOf } from "../platform/json.ts";

const MAX_SCHEMAS = 2500;
const MAX_PROPERTIES = 300;

/** Counts what Ajv would compile: definitions count only once something refers to them. */
export function isTooLarge(root: JsonObject): boolean {
  const parts = new Set<Json | undefined>([root]);
  for (const part of parts) {
    if (parts.size > MAX_SCHEMAS) return true;
    if (Object.keys(objectOf(objectOf(part).properties)).length > MAX_PROPERTIES) return true;
    for (const [key, inner] of Object.entries(part ?? {})) {
      const next =
        key === "$ref" && typeof inner === "string" ? atPointer(root, inner.replace(/^[^/]*/, "")) : inner;
      if (typeof next === "object" && !/^(\$defs|definitions|enum|required|examples?|default)$/.test(key))
        parts.add(next);
    }
  }
  return false;
}

/** `schema` without the properties that none of `values` has. It gives the same verdict on them. */
export function pruned(schema: JsonObject, values: Json[]): JsonObject {
  const below = (part: Json, inner: Json[]): Json => (isObject(part) ? pruned(part, inner) : part);
  const objects = values.filter(isObject);
  return mapValues(schema, (part, keyword) => {
    if (keyword === "items") return below(part, values.filter(Array.isArray).flat());
    if (/^(any|one|all)Of$/.test(keyword) && Array.isArray(part))
      return part.map((each) => below(each, values));
    if (keyword !== "properties" || !isObject(part)) return part;
    const keys = [...new Set(objects.flatMap(Object.keys))].filter((key) => Object.hasOwn(part, key));
    const valuesAt = (key: string): Json[] => objects.map((object) => object[key] ?? null);
    return Object.fromEntries(keys.map((key) => [key, below(part[key] ?? true, valuesAt(key))]));
  });
}
