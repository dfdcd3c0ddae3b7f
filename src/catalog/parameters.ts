import type { Json, JsonObject } from "../platform/json.ts";
import { remembered } from "../platform/maps.ts";
import type { Tool } from "../core/source.ts";
import { NameTable } from "./names.ts";
import { branchesOf, flatten } from "./schema.ts";
import { admits, type Field, type PythonType, recordOf, type RecordType } from "./types.ts";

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

export function parametersOf({ inputSchema }: Pick<Tool, "inputSchema">): Parameters {
  return read(inputSchema);
}

const read = remembered((schema: JsonObject): Parameters => {
  const record = recordOf(schema);
  const list = record.fields.map(parameterOf);
  const names = new NameTable(list.map((parameter) => [parameter.key, parameter] as const));
  for (const parameter of list) parameter.name = names.spelling(parameter.key);
  return { list, names, otherKeys: otherKeysOf(flatten(schema, schema), record) };
});

function otherKeysOf(flat: JsonObject, { fields, rest }: RecordType): OtherKeys {
  if (flat.patternProperties || (rest && rest.kind !== "Any")) return "free";
  if (flat.additionalProperties === false || flat.unevaluatedProperties === false) return "forbidden";
  const listsKeys = fields.length > 0 && (flat.properties || branchesOf(flat).length > 0);
  if (!listsKeys) return "free";
  return rest || flat.propertyNames ? "allowed" : "unstated";
}

function parameterOf(field: Field): Parameter {
  const forbidsNone = !admits(field.type, "None");
  const isUsable = fitsKind(field.schema.default, field.type);
  const fill = field.required && isUsable ? field.schema.default : undefined;
  const required = field.required && fill === undefined;
  return { ...field, name: undefined, required, fill, omitsNone: forbidsNone && !required };
}

/** Some schemas give an integer the default "20", which would fail every call that leaves it out. */
function fitsKind(value: Json | undefined, type: PythonType): boolean {
  if (value === null) return admits(type, "None");
  if (typeof value === "string") return admits(type, "str", "literal");
  if (typeof value === "boolean") return admits(type, "bool", "literal");
  return typeof value === "object" || admits(type, "int", "float", "literal");
}
