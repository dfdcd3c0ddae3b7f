import type { JsonObject } from "../platform/json.ts";
import { CLEARS } from "../core/leeway.ts";
import type { Tool } from "../core/source.ts";
import { clip } from "../platform/text.ts";
import { type Parameter, parametersOf } from "./parameters.ts";
import { oneLine } from "./text.ts";
import { literalText, typeText } from "./type-text.ts";

const DEFAULT_CHARS = 30;
const SUMMARY_CHARS = 140;
/** The room for each type, from the fullest signature to the shortest that has types. */
const TYPE_CHARS = [240, 120, 60, 30];

/** `callee(a: str, b: int = 5)`, as full as fits. The required parameters are the last to be cut. */
export function signatureOf(callee: string, tool: Tool, maxChars = 500): string {
  if (tool.variadic) return `${callee}(*args, **kwargs)`;
  const { list, otherKeys } = parametersOf(tool);
  const takesMore = otherKeys === "free" && (list.length > 0 || !tool.inputSchema.properties);
  const write = (parts: string[]): string =>
    `${callee}(${[...parts, ...(takesMore ? ["**kwargs"] : [])].join(", ")})`;

  for (const typeChars of TYPE_CHARS) {
    const text = write(list.map((parameter) => parameterText(parameter, typeChars)));
    if (text.length <= maxChars) return text;
  }
  const parts = list.map((one) => (one.required ? parameterText(one, 30) : `${labelOf(one)}=…`));
  if (write(parts).length <= maxChars) return write(parts);

  let room = maxChars - write([...parts.filter((_, index) => list[index]?.required), "…999 more"]).length;
  const kept = parts.filter((part, index) => list[index]?.required || (room -= part.length + 2) >= 0);
  if (kept.length < parts.length) kept.push(`…${parts.length - kept.length} more`);
  return clip(write(kept), maxChars);
}

/** `name: type`, and for an optional parameter its default or `None`. One that `None` clears has `...`. */
export function parameterText(parameter: Parameter, typeChars: number): string {
  const text = `${labelOf(parameter)}: ${typeText(parameter.type, typeChars)}`;
  if (parameter.required) return text;
  if (parameter.schema[CLEARS]) return `${text} = ...`;
  return `${text} = ${clip(literalText(parameter.schema.default ?? null), DEFAULT_CHARS)}`;
}

export function labelOf({ name, key }: Parameter): string {
  return name ?? JSON.stringify(key);
}

/** The first sentence of what a tool says of itself, on one line. */
export function summaryOf({ description, title }: Tool, maxChars = SUMMARY_CHARS): string {
  const lines = (description.trim() || (title ?? "")).slice(0, 2000).split(/\n\s*\n|\n(?=\s*[^\sa-z])/);
  // A line such as "Purpose:" is a heading, and says nothing.
  const first = lines.find((line) => !/^\s*#|^.{0,24}:\s*$/.test(line)) ?? lines[0] ?? "";
  return clip(oneLine(first).replace(/(?<=.{20}(?<!\be\.g|\bi\.e)[.!?]) .*/, ""), maxChars);
}

/** Python source for a call with these arguments, which are keyed as the schema has them. */
export function callText(callee: string, tool: Tool, args: JsonObject): string {
  const { names } = parametersOf(tool);
  const keywords = Object.entries(args).map(([key, value]) => {
    const name = names.exact(key)?.name;
    return name && `${name}=${literalText(value)}`;
  });
  return `await ${callee}(${keywords.every(Boolean) ? keywords.join(", ") : literalText(args)})`;
}
