// A rule's tests on arguments. What a test cannot judge is the worst case: it meets a restriction, and no exception.
import { validatorOf } from "../../catalog/discovery/arguments.ts";
import { flatten } from "../../catalog/schema.ts";
import {
  isObject,
  type Json,
  type JsonObject,
  stringifyJson,
  withRoundedDecimals,
} from "../../platform/json.ts";
import type { Tool } from "../../core/source.ts";
import { judgeText } from "./texts.ts";

export interface Given {
  args: JsonObject;
  /** Tells a value that a plan fills in later. It is judged then. */
  isOpen?: (value: Json) => boolean;
}

/** A string says why the test cannot be judged, and what to give. */
type Finding = boolean | string;

const WORDING = { types: {}, literal: String, showsValues: false } as never;
/** JSON Schema lets a value of another type pass these keywords. */
const KEYWORDS: [type: string, keywords: RegExp][] = [
  ["number", /^(exclusiveM|m)(in|ax)imum$|^multipleOf$/],
  ["string", /^pattern$|Length$/],
  ["array", /[iI]tems$|^contains$/],
  ["object", /[pP]roperties$|^(required|propertyNames)$/],
];

/** `lenient` is what a value counts as that is not known yet. */
export function findingOn(tests: JsonObject, tool: Tool, { args, isOpen }: Given, lenient: boolean): Finding {
  const findings = Object.entries(tests).map(([path, test]): Finding => {
    const body = tool.bundle && args[tool.bundle.key];
    if (body !== undefined && !isObject(body) && tool.bundle?.fields.includes(path.split(".")[0]!))
      return `Give the body as a dict, so that the rule can test "${path}"`;
    const value = valueAt(args, tool.inputSchema, path, tool.inputSchema, isOpen);
    if (value === undefined) return `Give the argument "${path}", which that rule needs`;
    return isOpen?.(value) ? lenient : judge(withRoundedDecimals(value), test, path);
  });
  return !findings.includes(false) && (findings.find((finding) => finding !== true) ?? true);
}

/** A name with dots may be one key, unless its first part is a key too. A missing value takes its schema's default. */
function valueAt(
  holder: Json | undefined,
  schema: Json | undefined,
  path: string,
  root: JsonObject,
  isOpen: Given["isOpen"],
): Json | undefined {
  if (typeof holder === "string" && isOpen?.(holder)) return holder;
  const { properties } = isObject(schema) ? { ...schema, ...flatten(schema, root) } : ({} as JsonObject);
  const own = (from: Json | undefined, key: string): Json | undefined =>
    typeof from === "object" && from !== null && Object.hasOwn(from, key)
      ? (from as JsonObject)[key]
      : undefined;
  const has = (from: Json | undefined, key: string): boolean => own(from, key) !== undefined;
  const first = path.split(".")[0] ?? "";
  const isWhole =
    has(properties, path) || (has(holder, path) && !has(holder, first) && !has(properties, first));
  const [key = "", ...rest] = isWhole ? [path] : path.split(".");
  const given = own(holder, key);
  const value = given === undefined ? own(own(properties, key), "default") : given;
  return rest.length === 0 ? value : valueAt(value, own(properties, key), rest.join("."), root, isOpen);
}

function judge(value: Json, test: Json, path: string): Finding {
  const types = isObject(test) ? typesOf(test) : [typeOf(test)];
  if (types.length > 0 && !types.includes(typeOf(value)))
    return `Give the argument "${path}" as a ${types.join(" or ")}`;
  const isFraction = typeof value === "number" && !Number.isInteger(value);
  if (isFraction && isObject(test) && test.type === "integer")
    return `Give the argument "${path}" as an integer`;
  if (typeof test === "string" && typeof value === "string") return judgeText(value, test, path);
  if (!isObject(test)) return stringifyJson(value) === stringifyJson(test);
  const validator = validatorOf(test);
  const passes = validator.check(value, WORDING).length === 0;
  return passes && validator.gap
    ? `The user must correct that rule's test of "${path}". ${validator.gap}`
    : passes;
}

function typesOf(schema: JsonObject): string[] {
  const { type, enum: values = "const" in schema ? [schema.const ?? null] : [] } = schema;
  if (type) return [type].flat().map((name) => (name === "integer" ? "number" : (name as string)));
  const branches = [schema.allOf, schema.anyOf, schema.oneOf, schema.not].flat().filter(isObject);
  const implied = KEYWORDS.filter(([, keywords]) => Object.keys(schema).some((key) => keywords.test(key)));
  return [
    ...new Set([
      ...[values].flat().map(typeOf),
      ...implied.map(([name]) => name),
      ...branches.flatMap(typesOf),
    ]),
  ];
}

function typeOf(value: Json): string {
  if (value === null || Array.isArray(value)) return value ? "array" : "null";
  return typeof value === "bigint" ? "number" : typeof value;
}
