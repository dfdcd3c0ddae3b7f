import { type Parameter, type Parameters, parametersOf } from "../parameters.ts";
import { labelOf } from "../signature.ts";
import { typeText } from "../type-text.ts";
import { admits } from "../types.ts";
import { isObject, type Json, type JsonObject } from "../../platform/json.ts";
import type { Tool } from "../../core/source.ts";
import { clip, count } from "../../platform/text.ts";
import { isTypoOf, nearest } from "../../validation/near.ts";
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
}

/** Matches a Python call's arguments to a tool's parameters. Values are never changed. */
export function bind(tool: Tool, positionals: Json[], keywords: JsonObject): Bound {
  const parameters = parametersOf(tool);
  const binder = new Binder(parameters);
  const [first] = positionals;
  if (positionals.length === 1 && isObject(first) && isWholeCall(first, parameters, keywords)) {
    binder.addNamed(first, true);
  } else {
    binder.addPositionals(positionals);
  }
  binder.addNamed(keywords, false);
  if (tool.bundle) binder.spread(tool.bundle);
  return binder.finish();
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

/** An argument whose key is no parameter's. */
interface Stray {
  key: string;
  value: Json;
  inDict: boolean;
}

class Binder {
  readonly #parameters: Parameters;
  readonly #args: JsonObject = {};
  readonly #problems: Problem[] = [];
  #isPartial = false;
  readonly #strays: Stray[] = [];
  #positionals: Parameter[] = [];

  constructor(parameters: Parameters) {
    this.#parameters = parameters;
  }

  addPositionals(values: Json[]): void {
    const { list } = this.#parameters;
    if (values.length > list.length) {
      const message = `has ${count(values.length, "positional argument")}, but the tool takes ${list.length}`;
      this.#refuse([], message);
    }
    this.#positionals = list.slice(0, values.length);
    this.#positionals.forEach((parameter, index) => this.#give(parameter, values[index] ?? null));
  }

  addNamed(values: JsonObject, inDict: boolean): void {
    const { names, otherKeys } = this.#parameters;
    // If the schema takes any key, a dict's keys are sent as written and are never read as aliases.
    const takesAliases = !inDict || otherKeys !== "free";
    for (const key in values) {
      const value = values[key] ?? null;
      const exact = names.exact(key);
      const matches = exact ? [exact] : takesAliases ? names.matches(key) : [];
      if (matches.length === 1) this.#give(matches[0]!, value);
      else if (matches.length === 0) this.#strays.push({ key, value, inDict });
      else {
        const keys = matches.map((parameter) => JSON.stringify(parameter.key));
        this.#refuse([key], `could mean ${keys.join(" or ")}; write **{${keys[0]}: ...}`);
      }
    }
  }

  spread({ key, fields }: NonNullable<Tool["bundle"]>): void {
    const bundle = this.#args[key];
    if (!isObject(bundle)) return;
    const rest = Object.entries(bundle).filter(([field]) => !fields.includes(field));
    if (rest.length === Object.keys(bundle).length) return;
    if (rest.length > 0) this.#args[key] = Object.fromEntries(rest);
    else delete this.#args[key];
    // A None in the bundle is data to send, where one in a keyword may mean "not given".
    for (const field of fields.filter((each) => Object.hasOwn(bundle, each)))
      this.#giveAsIs(this.#parameters.names.exact(field)!, bundle[field] ?? null);
  }

  finish(): Bound {
    this.#strays.forEach((stray, index) => this.#addStray(stray, index < MAX_COMPARED));
    for (const parameter of this.#parameters.list) {
      if (this.#has(parameter)) continue;
      if (parameter.fill !== undefined) this.#set(parameter.key, parameter.fill);
      else if (parameter.required) {
        const message = `is required (${typeText(parameter.type, 160)})${this.#positionalsNote()}`;
        this.#problems.push({ path: [parameter.key], kind: "missing", message });
      }
    }
    return { args: this.#args, problems: this.#problems, isPartial: this.#isPartial };
  }

  #give(parameter: Parameter, value: Json): void {
    if (value !== null || !parameter.omitsNone) this.#giveAsIs(parameter, value);
  }

  #giveAsIs(parameter: Parameter, value: Json): void {
    if (this.#has(parameter)) this.#refuse([parameter.key], "is given twice");
    else this.#set(parameter.key, value);
  }

  /**
   * A server ignores a key that it does not know, so a misspelt option would silently do nothing.
   * A dict is the way to send a key on purpose that the schema neither lists nor forbids.
   */
  #addStray({ key, value, inDict }: Stray, compares: boolean): void {
    const { list, names, otherKeys } = this.#parameters;
    if (otherKeys === "free" || (otherKeys === "allowed" && inDict)) return this.#set(key, value);
    const unused = compares ? list.filter((parameter) => !this.#has(parameter)) : [];
    const typo = unused.find((parameter) => isTypoOf(key, parameter.key));
    const passes = otherKeys === "allowed" || (otherKeys === "unstated" && inDict);
    if (passes && !typo) return this.#set(key, value);

    if (
      WRAPPERS.has(key) &&
      isObject(value) &&
      Object.keys(value).every((inner) => names.matches(inner).length > 0)
    ) {
      this.addNamed(value, true);
      this.#problems.push({
        path: [key],
        kind: "unknown",
        message: "is not a parameter; pass its keys as keywords",
      });
      return;
    }

    const missing = unused.filter(({ required }) => required);
    const meant =
      typo ??
      nearest(key, unused, (parameter) => parameter.key)[0] ??
      missing.find((one) => isShortFor(key, one.key));
    const canForce = otherKeys === "allowed" || (otherKeys === "unstated" && !meant);
    const force = canForce ? " (to send it anyway, pass the arguments as one dict)" : "";
    const path = [clip(key, 80)];
    if (!meant) return this.#refuse(path, `is not a parameter${force}`);
    this.#give(meant, value);
    this.#problems.push({
      path,
      kind: "unknown",
      message: `is not a parameter; did you mean ${labelOf(meant)}?${force}`,
    });
  }

  /** Some servers list their parameters by the alphabet, which no caller expects. */
  #positionalsNote(): string {
    if (this.#positionals.every(({ required }) => required)) return "";
    return `; the positional arguments went to ${this.#positionals.map(labelOf).join(", ")}, so use keywords`;
  }

  #refuse(path: string[], message: string): void {
    this.#isPartial = true;
    this.#problems.push({ path, kind: "unknown", message });
  }

  #has({ key }: Parameter): boolean {
    return Object.hasOwn(this.#args, key);
  }

  #set(key: string, value: Json): void {
    if (key !== "__proto__") this.#args[key] = value;
    else Object.defineProperty(this.#args, key, { value, enumerable: true });
  }
}

/** As "q" is for "query", either way round. */
function isShortFor(a: string, b: string): boolean {
  return a.startsWith(b) || b.startsWith(a);
}
