// Turns a description's schemas, of any OpenAPI version, into JSON Schema that takes every valid value.
import {
  isObject,
  type Json,
  type JsonObject,
  listOf,
  mapValues,
  objectOf,
  someLeaf,
} from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { type Linked, referenceTo } from "../api/definitions.ts";
import type { Documents } from "./documents.ts";

const DOC_CHARS = 600;
const TYPES = new Set<Json>(["string", "integer", "number", "boolean", "null", "array", "object"]);
const NUMERIC =
  "minimum maximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties".split(" ");
const COPIED = ["format", "pattern", "const", "default", "deprecated"];

/** The named schemas of a description. Those for results keep only what tells a result's shape. */
export class Schemas {
  readonly definitions: Linked[] = [];
  readonly #documents: Documents;
  readonly #isInput: boolean;
  readonly #positions = new Map<string, number>();
  /** References that have a position and are not converted yet. Recursion here would overflow the stack. */
  readonly #pending: string[] = [];
  readonly #faults = new Map<number, unknown>();

  constructor(documents: Documents, use: "input" | "result") {
    this.#documents = documents;
    this.#isInput = use === "input";
  }

  /** Throws where an input's schema needs a reference that leads nowhere. */
  link(schema: JsonObject): Linked {
    const linked = this.#link(schema);
    for (let reference; (reference = this.#pending.pop());) {
      const position = this.#positions.get(reference)!;
      try {
        this.definitions[position] = this.#link(this.#documents.target(reference));
      } catch (error) {
        if (this.#isInput) this.#faults.set(position, error);
      }
    }
    const reached = new Set(this.#faults.size > 0 ? linked.uses : []);
    for (const position of reached) {
      if (this.#faults.has(position)) throw this.#faults.get(position);
      for (const next of this.definitions[position]!.uses) reached.add(next);
    }
    return linked;
  }

  /** A schema with its references and `allOf` folded in. The schemas of its properties stay as they are written. */
  flatten(schema: Json | undefined, seen = new Set<Json | undefined>()): JsonObject {
    if (!isObject(schema) || seen.has(schema)) return {};
    seen.add(schema);
    const { $ref, allOf, ...own } = schema;
    const parts = [typeof $ref === "string" ? this.#documents.target($ref) : null, ...listOf(allOf)];
    return [...parts.map((part) => this.flatten(part, seen)), own].reduce((all, part) => ({
      ...all,
      ...part,
      ...(all.properties &&
        part.properties && { properties: merged(objectOf(all.properties), objectOf(part.properties)) }),
      ...(all.required && { required: [...listOf(all.required), ...listOf(part.required)] }),
    }));
  }

  #link(schema: Json): Linked {
    const uses = new Set<number>();
    return { schema: this.#convert(schema, uses, []), uses: [...uses] };
  }

  /** `setByServer` names the read-only fields of the object that this schema is a part of. */
  #convert(schema: Json | undefined, uses: Set<number>, setByServer: string[]): JsonObject {
    if (!isObject(schema)) return {};
    const inner = (item: Json | undefined): JsonObject => this.#convert(item, uses, []);
    const readOnly = [
      ...setByServer,
      ...(schema.required || schema.allOf ? this.#readOnlyFields(schema) : []),
    ];
    const parts = (items: Json | undefined): Json[] =>
      listOf(items).map((item) => this.#convert(item, uses, readOnly));
    const out: JsonObject = {};
    if (typeof schema.$ref === "string") Object.assign(out, this.#refer(schema.$ref, uses));

    const types = [schema.type ?? []].flat().map((type) => (type === "file" ? "string" : type));
    if (types.length > 0 && types.every((type) => TYPES.has(type)))
      out.type = types.length > 1 ? types : types[0]!;
    if (schema.nullable === true || schema["x-nullable"] === true) out.nullable = true;
    // Some descriptions put the choices of a list's items on the list itself.
    if (listOf(schema.enum).length > 0 && out.type !== "array" && !isRounded(schema.enum))
      out.enum = [...new Set(listOf(schema.enum))];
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
    return this.#isInput ? Object.assign(out, limitsOf(schema)) : out;
  }

  #readOnlyFields(schema: JsonObject): string[] {
    if (!this.#isInput) return [];
    const fields = Object.entries(objectOf(this.flatten(schema).properties));
    return fields.flatMap(([key, field]) => (this.flatten(field).readOnly === true ? key : []));
  }

  #refer(reference: string, uses: Set<number>): JsonObject {
    if (!this.#positions.has(reference)) {
      this.#positions.set(reference, this.definitions.push({ schema: {}, uses: [] }) - 1);
      this.#pending.push(reference);
    }
    const position = this.#positions.get(reference)!;
    uses.add(position);
    return referenceTo(position);
  }
}

/** A field that two parts of an `allOf` describe must fit both. */
function merged(first: JsonObject, second: JsonObject): JsonObject {
  return {
    ...first,
    ...mapValues(second, (field, key) =>
      Object.hasOwn(first, key) ? { allOf: [first[key]!, field] } : field,
    ),
  };
}

/** The parsers round an integer past 2^53. As a default or a choice, it would be sent as a wrong id. */
function isRounded(value: Json | undefined): boolean {
  return someLeaf(value, (leaf) => typeof leaf === "number" && Math.abs(leaf) > Number.MAX_SAFE_INTEGER);
}

function limitsOf(schema: JsonObject): JsonObject {
  const out: JsonObject = {};
  if (typeof schema.description === "string") out.description = clip(schema.description, DOC_CHARS);
  for (const keyword of COPIED)
    if (schema[keyword] !== undefined && !isRounded(schema[keyword])) out[keyword] = schema[keyword];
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
