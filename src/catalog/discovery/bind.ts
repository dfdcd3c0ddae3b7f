import { type Parameter, type Parameters, parametersOf } from "../parameters.ts";
import { labelOf } from "../signature.ts";
import { typeText } from "../type-text.ts";
import { admits } from "../types.ts";
import { isObject, type Json, type JsonObject, objectFrom } from "../../platform/json.ts";
import type { Tool } from "../../core/source.ts";
import { clip, count } from "../../platform/text.ts";
import { isSameName, isTypoOf, nearest } from "../../validation/near.ts";
import type { Problem } from "../../validation/problems.ts";

/** Unknown keys past this many are not compared with the parameters' names, which takes a while. */
const MAX_COMPARED = 20;
/** Other tool APIs take all the arguments in one dict under such a key, and models copy that. */
const WRAPPERS = new Set(["params", "parameters", "arguments", "args", "input"]);

export interface Bound {
  /** Keyed as the schema has them. A misspelt key stands under the key that was likely meant. */
  args: JsonObject;
  problems: Problem[];
  /** Whether `args` lacks something that the call gave. */
  isPartial?: boolean;
  /** Whether `args` has a value under a name that may mean something else than the one that the call wrote. */
  isGuessed?: boolean;
  /** The parameters whose `None` counts as "not given". */
  omitted: Parameter[];
}

/** Matches a Python call's arguments to a tool's parameters. Values are never changed. */
export function bind(tool: Tool, positionals: Json[], keywords: JsonObject): Bound {
  const parameters = parametersOf(tool);
  const { list, names, otherKeys } = parameters;
  const bound: Bound = { args: {}, problems: [], omitted: [] };
  const { args, problems } = bound;
  /** The arguments whose keys are no parameter's. */
  const strays: { key: string; value: Json; inDict: boolean }[] = [];
  /** The keys in the order in which the script gave them, which `args` cannot keep for keys such as "2024". */
  const order = new Set<string>();

  const [first] = positionals;
  const isDictCall = positionals.length === 1 && isObject(first) && isWholeCall(first, parameters, keywords);
  const named = isDictCall ? { ...first, ...keywords } : keywords;
  const placed = isDictCall ? [] : list.slice(0, positionals.length);
  if (isDictCall) addNamed(first, true);
  else if (positionals.length > list.length) {
    refuse([], `has ${count(positionals.length, "positional argument")}, but the tool takes ${list.length}`);
  }
  placed.forEach((parameter, index) => give(parameter, positionals[index] ?? null));
  addNamed(keywords, false);
  if (tool.bundle) spread(tool.bundle);
  strays.forEach(({ key, value, inDict }, index) => addStray(key, value, inDict, index < MAX_COMPARED));
  for (const { key, type, fill, required } of list.filter(isUnused)) {
    // A bundle that is a list or text has no place for a field.
    if (tool.bundle?.fields.includes(key) && !isObject(args[tool.bundle.key] ?? {})) continue;
    if (fill !== undefined) set(key, fill);
    else if (required) {
      const message = `is required (${typeText(type, 160)})${positionalsNote(placed)}`;
      problems.push({ path: [key], kind: "missing", message });
    }
  }
  bound.args = objectFrom(
    [...order].filter((key) => Object.hasOwn(args, key)).map((key) => [key, args[key]!]),
  );
  return bound;

  function addNamed(values: JsonObject, inDict: boolean): void {
    // If the schema takes any key, a dict's keys are sent as written and are never read as aliases.
    const takesAliases = !inDict || otherKeys !== "free";
    for (const key in values) {
      const value = values[key] ?? null;
      if (tool.leeway?.options.includes(key) && !names.exact(key)) {
        if (value !== null) set(key, value);
        continue;
      }
      const matches = takesAliases || names.exact(key) ? names.matches(key) : [];
      if (matches.length === 1) give(matches[0]!, value);
      else if (matches.length === 0) {
        order.add(key);
        strays.push({ key, value, inDict });
      } else {
        const keys = matches.map((parameter) => JSON.stringify(parameter.key));
        refuse([key], `could mean ${keys.join(" or ")}; write **{${keys[0]}: ...}`);
      }
    }
  }

  function spread({ key, fields }: NonNullable<Tool["bundle"]>): void {
    const bundle = args[key];
    if (!isObject(bundle)) return;
    const rest = Object.entries(bundle).filter(([field]) => !fields.includes(field));
    if (rest.length === Object.keys(bundle).length) return;
    if (rest.length > 0) args[key] = objectFrom(rest);
    else delete args[key];
    // A None in the bundle is data to send, where one in a keyword may mean "not given".
    for (const field of Object.keys(bundle).filter((each) => fields.includes(each)))
      give({ ...names.exact(field)!, omitsNone: false }, bundle[field] ?? null);
  }

  /**
   * A server ignores a key that it does not know, so a misspelt option would silently do nothing.
   * A dict is the way to send a key on purpose that the schema neither lists nor forbids.
   */
  function addStray(key: string, value: Json, inDict: boolean, compares: boolean): void {
    if (otherKeys === "free" || (otherKeys === "allowed" && inDict)) return set(key, value);
    const unused = compares ? list.filter(isUnused) : [];
    const typo = unused.find((parameter) => isTypoOf(key, parameter.key));
    const passes = otherKeys === "allowed" || (otherKeys === "unstated" && inDict);
    if (passes && !typo) return set(key, value);

    const path = [clip(key, 80)];
    const isKnown = (inner: string): boolean => names.matches(inner).length > 0;
    if (WRAPPERS.has(key) && isObject(value) && Object.keys(value).every(isKnown)) {
      addNamed(value, true);
      return report(path, "is not a parameter; pass its keys as keywords");
    }

    const keys = unused.map((parameter) => parameter.key);
    const [near] = nearest(key, keys);
    const meant =
      typo ??
      unused.find((one) => one.key === near) ??
      unused.find((one) => one.required && isShortFor(key, one.key));
    const canForce = otherKeys === "allowed" || (otherKeys === "unstated" && !meant);
    const force = canForce ? " (to send it anyway, pass the arguments as one dict)" : "";
    if (!meant) return refuse(path, `is not a parameter${force}`);
    give(meant, value);
    if (!isSameName(key, meant.key)) bound.isGuessed = true;
    report(path, `is not a parameter; did you mean ${labelOf(meant)}?${force}`);
  }

  function give(parameter: Parameter, value: Json): void {
    const isOmitted = value === null && parameter.omitsNone && !tool.leeway?.keepsNone(parameter.key, named);
    if (isOmitted) bound.omitted.push(parameter);
    else if (isUnused(parameter)) set(parameter.key, value);
    else refuse([parameter.key], "is given twice");
  }

  function isUnused({ key }: Parameter): boolean {
    return !Object.hasOwn(args, key);
  }

  function set(key: string, value: Json): void {
    order.add(key);
    if (key !== "__proto__") args[key] = value;
    else Object.defineProperty(args, key, { value, enumerable: true });
  }

  function report(path: string[], message: string): void {
    problems.push({ path, kind: "unknown", message });
  }

  /** Reports an argument that is left out. */
  function refuse(path: string[], message: string): void {
    bound.isPartial = true;
    report(path, message);
  }
}

/** Whether a lone dict holds the arguments, rather than being the first of them. */
function isWholeCall(dict: JsonObject, { list, names }: Parameters, keywords: JsonObject): boolean {
  const [first] = list;
  if (!first || !admits(first.type, "dict", "record")) return true;
  const namesFirst = (key: string): boolean => names.matches(key).includes(first);
  if (Object.keys(keywords).some(namesFirst)) return true;
  const keys = Object.keys(dict);
  const areAllKnown = keys.every((key) => names.matches(key).length > 0);
  return keys.some(namesFirst) ? areAllKnown || list.length > 1 : areAllKnown && !first.required;
}

/** Some servers list their parameters by the alphabet, which no caller expects. */
function positionalsNote(placed: Parameter[]): string {
  if (placed.every(({ required }) => required)) return "";
  return `; the positional arguments went to ${placed.map(labelOf).join(", ")}, so use keywords`;
}

/** As "q" is for "query", either way round. */
function isShortFor(a: string, b: string): boolean {
  return a.startsWith(b) || b.startsWith(a);
}
