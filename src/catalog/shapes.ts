import { digitsOf, isObject, type Json, type JsonObject } from "../platform/json.ts";
import { grouped } from "../platform/maps.ts";
import { isNameLike } from "./field-names.ts";

/** A JSON Schema that holds only types and field names. */
export type Shape = {
  type: string[];
  items?: Shape;
  properties?: Record<string, Shape>;
  required?: string[];
  /** The values under keys that are data. */
  additionalProperties?: Shape;
};

/** A key, with the values found under it. */
type Column = [key: string, values: Json[]];

const MAX_DEPTH = 8;
const MAX_SAMPLES = 24;
/** An object with more keys is a table, whatever they look like. */
const MAX_FIELDS = 150;
const MAX_NODES = 600;

/** The shape of a value, from a bounded sample of it. `isFamiliar` knows words that name fields. */
export function shapeOf(value: Json, isFamiliar: (key: string) => boolean): Shape {
  const root: Shape = { type: [] };
  // Breadth first, so that the deepest levels are the ones left out of a very large value.
  const queue = [{ shape: root, samples: [value], depth: 0 }];
  for (const { shape, samples, depth } of queue) {
    shape.type = typesOf(samples.map(typeName));
    if (depth === MAX_DEPTH || queue.length > MAX_NODES) continue;
    const child = (values: Json[]): Shape => {
      const inner: Shape = { type: [] };
      queue.push({ shape: inner, samples: spread(values), depth: depth + 1 });
      return inner;
    };
    const items = samples.filter((sample) => Array.isArray(sample)).flatMap((list) => spread(list));
    if (items.length > 0) shape.items = child(items);
    const objects = samples.filter(isObject);
    if (objects.length === 0) continue;
    const { fields, others } = splitKeys(objects, isFamiliar);
    shape.properties = Object.fromEntries(fields.map(([key, values]) => [key, child(values)]));
    shape.required = fields.filter(([, values]) => values.length === objects.length).map(([key]) => key);
    if (others.length > 0) shape.additionalProperties = child(others);
  }
  return root;
}

/** A shape that covers both. */
export function mergeShapes(a: Shape | undefined, b: Shape | undefined): Shape | undefined {
  if (!a || !b) return a ?? b;
  const merged: Shape = { type: typesOf([...a.type, ...b.type]) };
  for (const part of ["items", "additionalProperties"] as const) {
    const both = mergeShapes(a[part], b[part]);
    if (both) merged[part] = both;
  }
  if (a.properties ?? b.properties) {
    const fields = new Map(Object.entries(a.properties ?? {}));
    for (const [key, shape] of Object.entries(b.properties ?? {})) {
      if (fields.has(key) || fields.size < MAX_FIELDS)
        fields.set(key, mergeShapes(fields.get(key), shape) ?? shape);
    }
    merged.properties = Object.fromEntries(fields);
    merged.required = (a.required ?? b.required ?? []).filter((key) => b.required?.includes(key) ?? true);
  }
  return merged;
}

/**
 * Sorts the keys of objects from one place into field names and data. A doubtful key counts as data. Only
 * the words tell `{"ann": 3, "bob": 5}` from `{"width": 3, "height": 5}`.
 */
function splitKeys(
  objects: JsonObject[],
  isFamiliar: (key: string) => boolean,
): { fields: Column[]; others: Json[] } {
  const entriesOf = (object: JsonObject): [string, Json][] =>
    Object.keys(object)
      .slice(0, MAX_FIELDS + 1)
      .map((key) => [key, object[key] ?? null]);
  const all = [...grouped(objects.flatMap(entriesOf))];
  const names = all.length > MAX_FIELDS ? [] : all.filter(([key]) => isNameLike(key));
  const familiar = names.filter(([key]) => isFamiliar(key));
  const kinds = typesOf(all.flatMap(([, values]) => values.map(typeName))).filter((type) => type !== "null");

  let fields: Column[] = [];
  if (names.length > all.length / 2) {
    // A table's values are of one kind, and its keys seldom recur. Columns of figures may still be named for data.
    const recurs = objects.length > 1 && names.every(([, values]) => values.length === objects.length);
    const isRecord =
      kinds.length > 1 ||
      (recurs && kinds[0] === "string") ||
      familiar.length >= Math.max(2, all.length * 0.6);
    fields = isRecord ? names : familiar;
  } else if (kinds.length > 1) {
    fields = familiar;
  }
  return { fields, others: all.flatMap((column) => (fields.includes(column) ? [] : column[1])) };
}

/** Evenly spaced samples. */
function spread(values: Json[]): Json[] {
  if (values.length <= MAX_SAMPLES) return values;
  const step = (values.length - 1) / (MAX_SAMPLES - 1);
  return Array.from({ length: MAX_SAMPLES }, (_, index) => values[Math.round(index * step)] ?? null);
}

function typeName(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  if (digitsOf(value)) return "number";
  return typeof value === "bigint" || Number.isInteger(value) ? "integer" : typeof value;
}

function typesOf(names: string[]): string[] {
  const types = new Set(names);
  if (types.has("number")) types.delete("integer");
  return [...types].sort();
}
