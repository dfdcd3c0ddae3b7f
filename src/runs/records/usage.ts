// One call as we understand it: what its tool does, and its arguments with the dicts around them taken away.
import type { Tool } from "../../core/source.ts";
import {
  isObject,
  isText,
  type Json,
  type JsonObject,
  listOf,
  objectOf,
  stringOf,
} from "../../platform/json.ts";
import { type Meaning, meaningOf, meaningOfName } from "./meaning.ts";
import { CONTAINERS, HOLDERS, ID_WORDS, plain, wordsOf } from "./words.ts";

export interface Argument {
  /** As `plain` gives it. A parameter of a route has the name of its place. */
  name: string;
  words: string[];
  /** The keys that lead to it. The last is its own. */
  path: [...(string | number)[], string];
  value: Json;
  isRequired: boolean;
}

export interface Usage extends Meaning {
  tool: Tool;
  given: Argument[];
}

/** An argument that chooses the kind, for a tool that takes any. */
const KIND = /^(kind|table|collection|entity|resource|model|(object|entity|resource|record)?type)$/;
const ACTIONS = ["method", "action", "operation", "op", "mode"];

export function usageOf(tool: Tool, args: JsonObject): Usage {
  let meaning = meaningOf(tool);
  // As in `issue_write(method="create")`.
  const action = ACTIONS.find((key) => isText(args[key]));
  const isChosen = action && !tool.route && /^manage|[_-](read|write|get|list)$/.test(tool.name);
  if (isChosen) {
    const chosen = meaningOfName(stringOf(args[action]), tool);
    const own = meaning.nouns.filter((noun) => noun !== "manage");
    meaning = { ...chosen, nouns: [...own, ...chosen.nouns] };
  }
  const isAdding =
    args.append === true || /^(a|add|append|prepend|increment)$/i.test(stringOf(args[action ?? ""]));
  if (meaning.verb === "set" && isAdding) meaning = { ...meaning, verb: "add" };

  const all = argumentsIn(args, [], tool.inputSchema, meaning);
  const given = all.filter(({ path }) => !isChosen || path[0] !== action);
  const kind = given.find(
    ({ name, isRequired }) => KIND.test(name) && (isRequired || tool.effect === "read"),
  );
  const nouns = meaning.nouns.length === 0 && isText(kind?.value) ? wordsOf(kind.value) : meaning.nouns;
  return { ...meaning, nouns, tool, given };
}

export function gives({ given }: Usage, name: string): boolean {
  return given.some((each) => each.name === name);
}

/** Whether it says where records are kept. An owner does that only beside a repository. */
export function isContainer({ name, words }: Argument, { given }: Usage): boolean {
  const noun = words.findLast((word) => !ID_WORDS.includes(word)) ?? "";
  if (noun === "owner") return given.some((each) => each.words[0] === "repo");
  return name.includes("/") || CONTAINERS.has(noun);
}

function argumentsIn(
  args: JsonObject,
  outer: (string | number)[],
  schema: JsonObject,
  meaning: Meaning,
): Argument[] {
  const required = listOf(schema.required);
  return Object.entries(args).flatMap(([key, value]): Argument[] => {
    const words = wordsOf(key);
    const isKind = words.join() === meaning.nouns.at(-1);
    const own = objectOf(objectOf(schema.properties)[key]);
    if (isObject(value) && (isKind || HOLDERS.has(words.join("_"))))
      return argumentsIn(value, [...outer, key], own, meaning);

    // A batch of one is a write to one record.
    const [only, second] = listOf(value);
    const isBatch = /^(input|record|update)$/.test(words.join()) || (isKind && meaning.verb !== "set");
    if (isBatch && isObject(only) && second === undefined)
      return argumentsIn(only, [...outer, key, 0], objectOf(own.items), meaning);

    const place = outer.length === 0 ? meaning.places?.find((each) => each.key === key) : undefined;
    const name = place?.name ?? plain(key);
    return [{ name, words, path: [...outer, key], value, isRequired: required.includes(key) }];
  });
}
