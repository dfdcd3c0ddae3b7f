// A script's `10.0` passes for an integer, as JSON Schema says. But many servers refuse those digits where they want
// one, and `/items/10.0` is another path than `/items/10`.
import {
  digitsOf,
  isObject,
  type Json,
  type JsonObject,
  mapValues,
  someLeaf,
  withShortestNumbers,
} from "../../platform/json.ts";
import { remembered } from "../../platform/maps.ts";
import { type PythonType, recordOf } from "../types.ts";

const typeOfArguments = remembered((schema: JsonObject) => recordOf(schema));

/** The arguments, with a whole number written as an integer wherever the schema takes no other number. */
export function withDeclaredIntegers(args: JsonObject, schema: JsonObject): JsonObject {
  if (!someLeaf(args, (leaf) => digitsOf(leaf) !== undefined)) return args;
  return fitted(args, [typeOfArguments(schema)]) as JsonObject;
}

/** `value` may have any one of `types`. */
function fitted(value: Json, types: PythonType[]): Json {
  const options = types.flatMap((type) => (type.kind === "union" ? type.options : [type]));
  if (options.length === 0 || options.some(({ kind }) => kind === "Any")) return value;
  if (Array.isArray(value)) {
    const itemTypes = options.flatMap((type) => (type.kind === "list" ? [type.item] : []));
    return value.map((item) => fitted(item, itemTypes));
  }
  if (isObject(value))
    return mapValues(value, (item, key) =>
      fitted(
        item,
        options.flatMap((type) => typesAt(type, key)),
      ),
    );
  const takesFloat = options.some(({ kind }) => kind === "float");
  return options.some(takesOnlyIntegers) && !takesFloat ? withShortestNumbers(value) : value;
}

function typesAt(type: PythonType, key: string): PythonType[] {
  if (type.kind === "dict") return [type.value];
  if (type.kind !== "record") return [];
  const found = type.fields.find((field) => field.key === key)?.type ?? type.rest;
  return found ? [found] : [];
}

function takesOnlyIntegers(type: PythonType): boolean {
  if (type.kind !== "literal") return type.kind === "int";
  return type.values.every((value) => typeof value !== "number" || Number.isInteger(value));
}
