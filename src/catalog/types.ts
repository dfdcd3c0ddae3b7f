import { isObject, type Json, type JsonObject, listOf, objectOf } from "../platform/json.ts";
import { grouped } from "../platform/maps.ts";
import { PATH_FORMAT } from "../core/leeway.ts";
import { branchesOf, flatten, targetOf } from "./schema.ts";

/** A schema as Python sees it. Records may be shared and may contain themselves; nothing else does. */
export type PythonType =
  | { kind: "str"; isPath?: boolean }
  | { kind: "int" | "float" | "bool" | "None" | "Any" }
  | { kind: "literal"; values: Json[] }
  | { kind: "list"; item: PythonType }
  | { kind: "dict"; value: PythonType }
  | { kind: "union"; options: PythonType[] }
  | RecordType;

/** A dict with known keys. */
export interface RecordType {
  kind: "record";
  fields: Field[];
  /** The type of other keys, where the schema says that it takes some. */
  rest?: PythonType;
}

export interface Field {
  key: string;
  type: PythonType;
  required: boolean;
  /** Flattened, for its `description`, `default` and constraints. */
  schema: JsonObject;
}

const ANY: PythonType = { kind: "Any" };
const NONE: PythonType = { kind: "None" };
const PATH: PythonType = { kind: "str", isPath: true };
const SCALARS = new Map<Json, PythonType>([
  ["string", { kind: "str" }],
  ["integer", { kind: "int" }],
  ["number", { kind: "float" }],
  ["boolean", { kind: "bool" }],
  ["null", NONE],
]);
/** Deeper levels are `Any`. It keeps every walk over a type within the stack. */
const MAX_DEPTH = 40;

export function typeOf(schema: JsonObject): PythonType {
  return readerOf(schema).type();
}

/** An object's schema as one record, with the keys of all its alternatives. */
export function recordOf(schema: JsonObject): RecordType {
  return readerOf(schema).record();
}

function optionsOf(type: PythonType): PythonType[] {
  return type.kind === "union" ? type.options : [type];
}

/** Whether a value of one of these kinds can fit. */
export function admits(type: PythonType, ...kinds: PythonType["kind"][]): boolean {
  return optionsOf(type).some(({ kind }) => kind === "Any" || kinds.includes(kind));
}

function readerOf(root: JsonObject): { type(): PythonType; record(): RecordType } {
  const types = new Map<JsonObject, PythonType>();
  const records = new Map<JsonObject, RecordType>();
  /** The schemas being read since the last field. Only a record may be recursive, so meeting one again gives `Any`. */
  let open = new Set<JsonObject>();
  return { type: () => read(root, 0), record: () => readRecord(root, 0) };

  function read(schema: Json | undefined, depth: number): PythonType {
    if (!isObject(schema) || depth > MAX_DEPTH || open.has(schema)) return ANY;
    const known = types.get(schema) ?? records.get(schema);
    if (known) return known;
    open.add(schema);
    const isAlias = schema.$ref !== undefined && !schema.properties && !schema.allOf;
    const type = isAlias ? read(targetOf(schema, root), depth + 1) : convert(schema, depth);
    open.delete(schema);
    const whole = schema.nullable === true ? unionOf([type, NONE]) : type;
    types.set(schema, whole);
    return whole;
  }

  function readRecord(schema: JsonObject, depth: number): RecordType {
    const record: RecordType = { kind: "record", fields: [] };
    records.set(schema, record);
    const flat = flatten(schema, root);
    const parts = partsOf(flat);
    const branches = branchesOf(flat).map((branch) => listOf(flatten(branch, root).required));
    const inEveryBranch = branches[0]?.filter((key) => branches.every((keys) => keys.includes(key))) ?? [];
    const required = new Set([...listOf(flat.required), ...inEveryBranch]);

    const own = objectOf(flat.properties);
    const alternatives = parts.slice(1).flatMap((part) => Object.entries(objectOf(part.properties)));
    const choices = grouped([
      ...Object.entries(own),
      ...alternatives.filter(([key]) => !Object.hasOwn(own, key)),
    ]);
    for (const key of parts.flatMap((part) => listOf(part.required))) {
      if (typeof key === "string" && !choices.has(key)) choices.set(key, [true]);
    }
    const outer = open;
    open = new Set();
    record.fields = [...choices].map(([key, schemas]) => ({
      key,
      type: unionOf(schemas.map((one) => read(one, depth + 1))),
      required: required.has(key),
      schema: flatten(schemas[0], root),
    }));
    open = outer;
    const others = parts.flatMap(otherKeysOf);
    if (others.length > 0) record.rest = unionOf(others.map((one) => read(one, depth + 1)));
    return record;
  }

  /** A flattened schema, and then each that may apply to the same object. */
  function partsOf(flat: JsonObject): JsonObject[] {
    const parts = new Set<Json | undefined>([flat]);
    const flattened: JsonObject[] = [];
    for (const part of parts) {
      const one = flatten(part, root);
      flattened.push(one);
      const dependents = Object.values(objectOf(one.dependentSchemas ?? one.dependencies));
      const conditionals = [one, ...listOf(objectOf(part).allOf).map(objectOf)].flatMap((it) => [
        it.then,
        it.else,
      ]);
      for (const next of [...branchesOf(one), ...conditionals, ...dependents])
        if (isObject(next)) parts.add(next);
    }
    return flattened;
  }

  function convert(schema: JsonObject, depth: number): PythonType {
    const flat = flatten(schema, root);
    const values = flat.const === undefined ? listOf(flat.enum) : [flat.const];
    if (values.length > 0) return literalOf(values);
    const branches = branchesOf(flat);
    if (branches.length > 0 && !flat.properties) {
      const union = unionOf(branches.map((branch) => read(branch, depth + 1)));
      if (union !== ANY) return union;
    }
    if (flat.format === PATH_FORMAT) return PATH;
    const implied = flat.properties ? "object" : flat.items ? "array" : null;
    const names = [flat.type ?? implied].flat();
    return unionOf(names.map((name) => SCALARS.get(name) ?? container(name, schema, flat, depth)));
  }

  function container(name: Json, schema: JsonObject, flat: JsonObject, depth: number): PythonType {
    if (name === "array") {
      const items = [...listOf(flat.prefixItems), flat.items].flat().filter(isObject);
      return { kind: "list", item: unionOf(items.map((item) => read(item, depth + 1))) };
    }
    if (name !== "object") return ANY;
    const record = readRecord(schema, depth);
    return record.fields.length > 0 ? record : { kind: "dict", value: record.rest ?? ANY };
  }
}

function otherKeysOf(schema: JsonObject): Json[] {
  const { additionalProperties, unevaluatedProperties, patternProperties } = schema;
  const others = [additionalProperties, unevaluatedProperties, ...Object.values(objectOf(patternProperties))];
  return others.filter((other): other is Json => Boolean(other));
}

function literalOf(values: Json[]): PythonType {
  const others = values.filter((value) => value !== null);
  const literal: PythonType[] = others.length > 0 ? [{ kind: "literal", values: others }] : [];
  return unionOf(others.length < values.length ? [...literal, NONE] : literal);
}

/** Flat, with the literals gathered first and `None` last. */
function unionOf(types: PythonType[]): PythonType {
  const all = new Set(types.flatMap(optionsOf));
  if (all.size === 0 || all.has(ANY)) return ANY;
  const values = [...new Set([...all].flatMap((type) => (type.kind === "literal" ? type.values : [])))];
  const options: PythonType[] = [...all].filter((type) => type.kind !== "literal" && type !== NONE);
  if (values.length > 0) options.unshift({ kind: "literal", values });
  if (all.has(NONE)) options.push(NONE);
  return options.length > 1 ? { kind: "union", options } : (options[0] ?? ANY);
}
