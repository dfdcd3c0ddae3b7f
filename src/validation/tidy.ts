import { isObject, type Json, type JsonObject, mapValues } from "../platform/json.ts";
import { isLinear } from "./patterns.ts";

const DEFINITIONS = new Set(["$defs", "definitions"]);
const SCHEMA_MAPS = new Set([
  ...DEFINITIONS,
  "properties",
  "patternProperties",
  "dependentSchemas",
  "dependencies",
]);
const DATA = new Set(["const", "enum", "required", "dependentRequired"]);
/** `$async` would make Ajv answer with a promise. The rest are never checked. */
const DROPPED = new Set(["$schema", "$async", "description", "default", "examples", "example"]);

/**
 * A copy of an upstream's schema without the habits that Ajv refuses. `maySpin` says whether checking a value can
 * take far longer than reading it.
 */
export function tidy(root: JsonObject): { schema: JsonObject; maySpin: boolean } {
  let maySpin = false;

  function tidyObject(schema: JsonObject, inDefinition: boolean): JsonObject {
    maySpin ||= spins(schema, inDefinition);
    const entries = Object.entries(schema)
      .filter(([keyword, value]) => !DROPPED.has(keyword) && !isStray(keyword, value))
      .map(([keyword, value]): [string, Json] => {
        if (DATA.has(keyword)) return [keyword, withPlainNumbers(value)];
        const isInside = inDefinition || DEFINITIONS.has(keyword);
        if (!SCHEMA_MAPS.has(keyword) || !isObject(value)) return [keyword, tidyAny(value, isInside)];
        return [keyword, mapValues(value, (item) => tidyAny(item, isInside))];
      });
    return Object.fromEntries(entries);
  }

  function tidyAny(value: Json, inDefinition: boolean): Json {
    if (Array.isArray(value)) return value.map((item) => tidyAny(item, inDefinition));
    if (!isObject(value)) return withPlainNumbers(value);
    const schema = tidyObject(value, inDefinition);
    if (value.nullable !== true) return schema;
    const isTypeAlone = ["enum", "const", "$ref", "anyOf", "oneOf", "allOf"].every((key) => !(key in schema));
    if (!isTypeAlone) return { anyOf: [schema, { type: "null" }] };
    return schema.type ? { ...schema, type: [...new Set([schema.type, "null"].flat())] } : schema;
  }

  return { schema: tidyObject(root, false), maySpin };
}

/** Ajv knows no `bigint`. The nearest number is as good for a check. */
export function withPlainNumbers(value: Json): Json {
  if (typeof value === "bigint") return Number(value);
  if (Array.isArray(value)) return value.map(withPlainNumbers);
  return isObject(value) ? mapValues(value, withPlainNumbers) : value;
}

/** OpenAPI's `nullable`, draft-03's `required: true`, and the nulls that some serialisers write for "not set". */
function isStray(keyword: string, value: Json): boolean {
  if (keyword === "required") return !Array.isArray(value) || value.length === 0;
  return keyword === "nullable" || (value === null && keyword !== "const");
}

function spins(schema: JsonObject, inDefinition: boolean): boolean {
  const { pattern, patternProperties, uniqueItems, $ref, $dynamicRef, $recursiveRef } = schema;
  const patterns = [pattern, ...Object.keys(isObject(patternProperties) ? patternProperties : {})];
  if (patterns.some((one) => typeof one === "string" && !isLinear(one))) return true;
  // A reference that can lead to another can multiply the work at each level.
  if (typeof $ref === "string" && (inDefinition || !/^#\/(\$defs|definitions)\//.test($ref))) return true;
  return Boolean(uniqueItems ?? $dynamicRef ?? $recursiveRef);
}
