import { remembered } from "../../platform/maps.ts";
import { parametersOf } from "../parameters.ts";
import { callText, signatureOf } from "../signature.ts";
import { literalText } from "../type-text.ts";
import { admits } from "../types.ts";
import {
  isObject,
  isText,
  type Json,
  jsonIn,
  type JsonObject,
  listOf,
  objectOf,
  stringifyJson,
} from "../../platform/json.ts";
import type { Tool } from "../../core/source.ts";
import { count } from "../../platform/text.ts";
import { type Problem, problemText } from "../../validation/problems.ts";
import { Validator } from "../../validation/validator.ts";
import type { Wording } from "../../validation/wording.ts";
import { bind, type Bound } from "./bind.ts";

const SHOWN_PROBLEMS = 8;
const SIGNATURE_CHARS = 700;
const CALL_CHARS = 400;

const PYTHON: Wording = {
  types: {
    string: "a str",
    integer: "an int",
    number: "a number",
    boolean: "a bool",
    null: "None",
    array: "a list",
    object: "a dict",
  },
  literal: (value) => literalText(value as Json),
  showsValues: true,
};

export const validatorOf = remembered((schema: JsonObject) => new Validator(schema));

/** Binds a call's arguments and validates them. */
export function examine(tool: Tool, positionals: Json[], keywords: JsonObject): Bound {
  if (tool.variadic) return { args: { args: positionals, kwargs: keywords }, problems: [], omitted: [] };
  const bound = bind(tool, positionals, keywords);
  const validate = (args: JsonObject): readonly Problem[] =>
    validatorOf(tool.inputSchema).check(withoutOptions(tool, args), PYTHON);
  for (const problem of validate(bound.args)) {
    const isSaid =
      problem.path.length === 1 && bound.problems.some(({ path }) => path[0] === problem.path[0]);
    if (!isSaid) bound.problems.push(problem);
  }
  if (tool.leeway && bound.problems.length > 0)
    bound.problems = tool.leeway.sift(bound.problems, bound.args, validate);
  if (tool.check && bound.problems.length === 0)
    bound.problems = tool
      .check(bound.args)
      .map(({ key, message }) => ({ path: [key], kind: "invalid", message }));
  return bound;
}

function withoutOptions(tool: Tool, args: JsonObject): JsonObject {
  const isUnlisted = (key: string): boolean => key in args && !parametersOf(tool).names.exact(key);
  const options = tool.leeway?.options.filter(isUnlisted) ?? [];
  if (options.length === 0) return args;
  return Object.fromEntries(Object.entries(args).filter(([key]) => !options.includes(key)));
}

/** Whether a dict was refused where a str belongs. The sandbox then looks for text inside that dict. */
export function hasDictForText(tool: Tool, { args, problems }: Bound): boolean {
  const isRefused = (key: string): boolean => problems.some(({ path }) => path[0] === key);
  return parametersOf(tool).list.some(
    ({ key, type }) =>
      isObject(args[key]) && isRefused(key) && admits(type, "str") && !admits(type, "dict", "record"),
  );
}

/** What is wrong with a call, followed by the tool's signature. */
export function refusalText(callee: string, tool: Tool, problems: Problem[]): string {
  const { names } = parametersOf(tool);
  const lines = problems.slice(0, SHOWN_PROBLEMS).map(({ path: [key, ...rest], ...problem }) => {
    const path = key === undefined ? [] : [names.exact(String(key))?.name ?? key, ...rest];
    return problemText({ ...problem, path }, "the call");
  });
  const unshown = problems.length - lines.length;
  if (unshown > 0) lines.push(`and ${count(unshown, "more problem")}`);
  const list = lines.length === 1 ? ` ${lines[0]}` : lines.map((line) => `\n- ${line}`).join("");
  const advice = [...new Set(problems.flatMap((problem) => problem.advice ?? []))].map((line) => `\n${line}`);
  return `${callee}:${list}${advice.join("")}\nSignature: ${signatureOf(callee, tool, SIGNATURE_CHARS)}`;
}

/** A "Try:" line, if the arguments can be mended into a short, valid call. It never drops an argument or changes its meaning. */
export function workingCall(callee: string, tool: Tool, { args, isPartial, isGuessed }: Bound): string {
  if (tool.variadic || isPartial || isGuessed) return "";
  const problemsOf = (keywords: JsonObject): Problem[] => examine(tool, [], keywords).problems;
  let mended = args;
  for (const key of new Set(problemsOf(args).map(({ path }) => String(path[0])))) {
    const choices = listOf(objectOf(objectOf(tool.inputSchema.properties)[key]).enum);
    const tries = rewritings(args[key], choices).map((value) => ({ ...mended, [key]: value }));
    const fit = tries.find((keywords) => problemsOf(keywords).every(({ path }) => path[0] !== key));
    if (!fit) return "";
    mended = fit;
  }
  const call = callText(callee, tool, mended);
  return call.length <= CALL_CHARS && problemsOf(mended).length === 0 ? `\nTry: ${call}` : "";
}

/** Other ways to write the same thing. They are only ever shown: what is sent is never coerced. */
function rewritings(value: Json | undefined, choices: Json[]): Json[] {
  if (value === undefined || value === null || Array.isArray(value) || typeof value === "boolean") return [];
  if (isObject(value)) return [[value]];
  const json = stringifyJson(value);
  // A float gives no text, since a version that was written as 1.10 is 1.1 by now.
  if (!isText(value)) return /^-?\d+$/.test(json) ? [json, [value]] : [[value]];
  if (value.length > CALL_CHARS) return [];
  if (/^\s*[[{]/.test(value)) return [jsonIn(value) ?? value];

  const lower = value.toLowerCase();
  // Text such as "007" or "1712345678.000200" is an id, which its number is not.
  const isScalar = /^(0|-?[1-9]\d*|true|false)$/.test(lower) || String(Number(lower)) === lower;
  const scalar = isScalar ? jsonIn(lower) : undefined;
  const inOtherCase = choices.filter(
    (choice) => typeof choice === "string" && choice.toLowerCase() === lower,
  );
  // Text with commas may be meant as several items, and empty text as none.
  const asItem = /^$|[,\n]/.test(value) ? [] : [[value]];
  return [
    ...(scalar === undefined ? [] : [scalar]),
    ...(inOtherCase.length === 1 ? inOtherCase : []),
    ...asItem,
  ];
}
