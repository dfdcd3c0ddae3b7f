import type { Json, JsonObject } from "../core/json.ts";
import type { Tool } from "../core/source.ts";
import { NameTable } from "./names.ts";
import { flatten } from "./schema.ts";
import { admits, type Field, recordOf } from "./types.ts";

export interface Parameter extends Field {
  /** Its keyword in Python. Absent where only a dict can name it. */
  name: string | undefined;
  /** Whether a call must give it. One that has a default never is. */
  required: boolean;
  /** Sent when a call leaves it out: the default of a parameter that the schema requires anyway. */
  fill: Json | undefined;
  /** Whether `None` means "not given". */
  omitsNone: boolean;
}

/**
 * What a schema says of keys that it does not list: it forbids them, is silent, allows them in
 * passing (`additionalProperties: true`), or is really about them.
 */
export type OtherKeys = "forbidden" | "unstated" | "allowed" | "free";

export interface Parameters {
  /** In schema order. */
  list: Parameter[];
  names: NameTable<Parameter>;
  otherKeys: OtherKeys;
}

const cache = new WeakMap<JsonObject, Parameters>();

export function parametersOf({ inputSchema }: Pick<Tool, "inputSchema">): Parameters {
  let parameters = cache.get(inputSchema);
  if (!parameters) cache.set(inputSchema, (parameters = read(inputSchema)));
  return parameters;
}

function read(schema: JsonObject): Parameters {
  const { fields, rest } = recordOf(schema);
  const list = fields.map(parameterOf);
  const names = new NameTable(list.map((parameter) => [parameter.key, parameter] as const));
  for (const parameter of list) parameter.name = names.spelling(parameter.key);

  const flat = flatten(schema, schema);
  const isClosed = flat.additionalProperties === false || flat.unevaluatedProperties === false;
  let otherKeys: OtherKeys = "unstated";
  if (flat.patternProperties || (rest && rest.kind !== "Any")) otherKeys = "free";
  else if (isClosed) otherKeys = "forbidden";
  else if (list.every(({ schema: own }) => !flat.properties && Object.keys(own).length === 0))
    otherKeys = "free";
  else if (rest || flat.propertyNames) otherKeys = "allowed";
  return { list, names, otherKeys };
}

function parameterOf(field: Field): Parameter {
  const forbidsNone = !admits(field.type, "None");
  const isUsable = field.schema.default !== null || !forbidsNone;
  const fill = field.required && isUsable ? field.schema.default : undefined;
  const required = field.required && fill === undefined;
  return { ...field, name: undefined, required, fill, omitsNone: forbidsNone && !required };
}
