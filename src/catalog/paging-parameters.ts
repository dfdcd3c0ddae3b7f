// What `codemode.paginate` needs to know of a tool's parameters.
import type { Tool } from "../core/source.ts";
import type { Json } from "../platform/json.ts";
import { parametersOf } from "./parameters.ts";
import { admits, type Field, type PythonType } from "./types.ts";

interface PagingParameter {
  /** Its key. For a field of a dict, the dict's key comes first. */
  path: string[];
  default: Json;
  isText: boolean;
  isNumber: boolean;
}

/** The dicts that may hold a cursor or an offset. In any other, such as a filter, "after" means something else. */
const HOLDER = /^(request_?(body)?|input|params|parameters|args|options|query|body)$|^pag(e|in)/i;

/** The tool's own parameters come first, and then the fields of its dicts. */
export function pagingParametersOf(tool: Tool): PagingParameter[] {
  const { list } = parametersOf(tool);
  const own = list.map((parameter) => described(parameter, []));
  const nested = list
    .filter(({ key }) => HOLDER.test(key))
    .flatMap(({ key, type }) => fieldsOf(type).map((field) => described(field, [key])));
  return [...own, ...nested];
}

function fieldsOf(type: PythonType): Field[] {
  if (type.kind === "union") return type.options.flatMap(fieldsOf);
  return type.kind === "record" ? type.fields : [];
}

function described({ key, type, schema }: Field, holders: string[]): PagingParameter {
  return {
    path: [...holders, key],
    default: schema.default ?? null,
    isText: admits(type, "str", "literal"),
    isNumber: admits(type, "int", "float"),
  };
}
