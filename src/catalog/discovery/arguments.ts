import { remembered } from "../../platform/maps.ts";
import { parametersOf } from "../parameters.ts";
import { callText, signatureOf } from "../signature.ts";
import { literalText } from "../type-text.ts";
import { admits } from "../types.ts";
import {
  isObject,
  type Json,
  jsonIn,
  type JsonObject,
  listOf,
  objectOf,
  parseJson,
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
  if (tool.variadic) return { args: { args: positionals, kwargs: keywords }, problems: [] };
  const bound = bind(tool, positionals, keywords);
  for (const problem of validatorOf(tool.inputSchema).check(bound.args, PYTHON)) {
    const isSaid =
      problem.path.length === 1 && bound.problems.some(({ path }) => path[0] === problem.path[0]);
    if (!isSaid) bound.problems.push(problem);
  }
  if (tool.check && bound.problems.length === 0)
    bound.problems = tool
      .check(bound.args)
      .map(({ key, message }) => ({ path: [key], kind: "invalid", message }));
  return bound;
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
  return `${callee}:${list}\nSignature: ${signatureOf(callee, tool, SIGNATURE_CHARS)}`;
}

/** A "Try:" line, if the arguments can be mended into a short, valid call. It never drops an argument. */
export function workingCall(callee: string, tool: Tool, { args, isPartial }: Bound): string {
  if (tool.variadic || isPartial) return "";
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
  if (isObject(value)) return [[value]];
  if (typeof value === "number" || typeof value === "bigint") return [String(value), [value]];
  if (typeof value !== "string" || value.length > CALL_CHARS) return [];
  const lower = value.toLowerCase();
  const scalar = /^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$/.test(lower) ? [parseJson(lower)] : [];
  const inOtherCase = choices.filter(
    (choice) => typeof choice === "string" && choice.toLowerCase() === lower,
  );
  const data = /^\s*[[{]/.test(value) && jsonIn(value);
  return [...scalar, ...inOtherCase, lower, value.toUpperCase(), ...(data ? [data] : []), [value]];
}
