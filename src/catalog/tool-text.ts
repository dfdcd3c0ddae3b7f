import type { Json, JsonObject } from "../platform/json.ts";
import type { Tool } from "../core/source.ts";
import { clip } from "../platform/text.ts";
import { type Parameter, parametersOf } from "./parameters.ts";
import { labelOf, parameterText, signatureOf } from "./signature.ts";
import { listText, oneLine, paragraphs } from "./text.ts";
import { literalText, typeText } from "./type-text.ts";
import { type Field, type PythonType, typeOf } from "./types.ts";

const SIGNATURE_CHARS = 900;
const DESCRIPTION_CHARS = 1800;
const RESULT_CHARS = 1200;
const FIELDS_CHARS = 4000;
/** The room for each field's type and doc, from the fullest list to the shortest. */
const FIELD_DETAILS = [
  { typeChars: 2000, docChars: 1000 },
  { typeChars: 1000, docChars: 300 },
  { typeChars: 400, docChars: 160 },
  { typeChars: 120, docChars: 80 },
  { typeChars: 40, docChars: 0 },
];
const CONSTRAINTS =
  "default format pattern minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems deprecated".split(
    " ",
  );
const EFFECTS = { read: "Read-only.", write: "Makes changes.", destructive: "May change or delete data." };

/**
 * All that a model needs to call a tool, in some 8,000 characters at most. `result` is the schema of what a script
 * gets, and `gap` says what is not validated.
 */
export function toolText(tool: Tool, callee: string, result?: JsonObject, gap?: string): string {
  const effect = tool.script
    ? "A saved script. Each call that it makes is checked like your own."
    : EFFECTS[tool.effect];
  const signature = signatureOf(callee, tool, SIGNATURE_CHARS);
  const telling = parametersOf(tool)
    .list.filter((parameter) => signature.includes("…") || saysMore(parameter, signature))
    .map((parameter) => ({ ...parameter, key: labelOf(parameter) }));
  return paragraphs(
    `await ${signature}`,
    clip(tool.description.trim() || (tool.title ?? ""), DESCRIPTION_CHARS),
    telling.length > 0 && `Parameters:\n${fieldsText(telling, callee)}`,
    `Returns: ${result ? resultText(result) : "not known until it has been called."}${tool.hint ? `\n${tool.hint}` : ""}`,
    gap ? `${effect} ${gap}` : effect,
  );
}

/** Whether there is more to say of a parameter than the signature does, which gives its type and its default. */
function saysMore(field: Parameter, signature: string): boolean {
  const { default: _, ...schema } = field.schema;
  const isShownWhole = signature.includes(parameterText(field, FIELDS_CHARS));
  const hasHiddenDefault = field.required && field.schema.default !== undefined;
  return (
    !isShownWhole ||
    hasHiddenDefault ||
    notesOf({ ...field, schema }, 1) !== "" ||
    innerNotes([field]).length > 0
  );
}

export function resultText(result: JsonObject): string {
  return typeText(typeOf(result), RESULT_CHARS);
}

/** One parameter, or a field inside one, which a large schema had no room for. Undefined where `path` leads nowhere. */
export function fieldText(tool: Tool, callee: string, [first = "", ...rest]: string[]): string | undefined {
  let field: Field | undefined = parametersOf(tool).names.matches(first)[0];
  for (const step of rest) field = field && fieldsIn(field.type).find(({ key }) => key === step);
  if (!field) return undefined;
  const name = [callee, first, ...rest].join(".");
  const inner = fieldsIn(field.type);
  return paragraphs(
    fieldLine({ ...field, key: name }, inner.length > 0 ? 400 : FIELDS_CHARS, DESCRIPTION_CHARS),
    inner.length > 0 && `Fields:\n${fieldsText(inner, name)}`,
  );
}

/** A line for each field, and then what is said of the fields inside them, as far as there is room. */
function fieldsText(fields: Field[], owner: string): string {
  let lines: string[] = [];
  for (const { typeChars, docChars } of FIELD_DETAILS) {
    lines = fields.map((field) => `  ${fieldLine(field, typeChars, docChars)}`);
    if (lines.join("\n").length <= FIELDS_CHARS) break;
  }
  const text = listText([...lines, ...innerNotes(fields)], FIELDS_CHARS, "\n");
  const richest = fields.reduce((a, b) => (fieldsIn(b.type).length > fieldsIn(a.type).length ? b : a));
  const isWhole =
    !text.includes("…") && fields.every(({ type }) => text.includes(typeText(type, 4 * FIELDS_CHARS)));
  return isWhole
    ? text
    : `${text}\nFor one in full: await codemode.describe(${JSON.stringify(`${owner}.${richest.key}`)})`;
}

function fieldLine(field: Field, typeChars: number, docChars: number): string {
  const notes = notesOf(field, docChars);
  return `${field.key}${field.required ? "" : "?"}: ${typeText(field.type, typeChars)}${notes && `  # ${notes}`}`;
}

/** Shallowest first. */
function innerNotes(fields: Field[]): string[] {
  const seen = new Set<Field>();
  const queue = fields.map((field) => ({ path: field.key, field }));
  for (const { path, field } of queue) {
    for (const inner of fieldsIn(field.type)) {
      if (!seen.has(inner)) queue.push({ path: `${path}.${inner.key}`, field: inner });
      seen.add(inner);
    }
  }
  const lines = queue
    .slice(fields.length)
    .map(({ path, field }) => notesOf(field, 160) && `  ${path}  # ${notesOf(field, 160)}`);
  return [...new Set(lines)].filter(Boolean);
}

function notesOf({ schema }: Field, docChars: number): string {
  const constraints = CONSTRAINTS.flatMap((keyword) => {
    const value = schema[keyword];
    return value !== undefined && isTelling(value) ? [`${keyword} ${clip(literalText(value), 80)}`] : [];
  });
  const doc =
    typeof schema.description === "string" && docChars > 0 ? clip(oneLine(schema.description), docChars) : "";
  return [doc, constraints.length > 0 && `(${constraints.join(", ")})`].filter(Boolean).join(" ");
}

/** Generators write out the bounds of the integer type, which tell a model nothing. */
function isTelling(value: Json): boolean {
  return typeof value === "number" ? Math.abs(value) < 2e9 : value !== null && typeof value !== "bigint";
}

/** The fields of the records that a type holds, in lists, dicts and unions too. */
function fieldsIn(root: PythonType): Field[] {
  const types = new Set([root]);
  for (const type of types) {
    if (type.kind === "union") for (const option of type.options) types.add(option);
    else if (type.kind === "list") types.add(type.item);
    else if (type.kind === "dict") types.add(type.value);
  }
  return [...types].flatMap((type) => (type.kind === "record" ? type.fields : []));
}
