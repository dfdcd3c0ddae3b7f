// What a call does, and to which kind of thing, as far as its tool's name or HTTP route and its arguments say.
import { snakeCase } from "../../catalog/names.ts";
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
import { remembered } from "../../platform/maps.ts";
import { FILLERS, HOLDERS, plain, wordsOf } from "./words.ts";

/** Only "set" puts its arguments in the place of fields. "other" may do anything. */
export type Verb = "get" | "list" | "set" | "create" | "add" | "delete" | "other";

export interface Argument {
  /** As `plain` gives it. A parameter of a route is named by its place, such as "repo/1". */
  name: string;
  words: string[];
  /** The keys that lead to it. The last is its own. */
  path: [...(string | number)[], string];
  value: Json;
  isRequired: boolean;
}

export interface Meaning {
  verb: Verb;
  /** The last is the kind of thing, and those before it narrow that. A name such as `get` has none. */
  nouns: string[];
  /** Set where it may clear the fields that it leaves out, as a PUT may. */
  replaces?: boolean;
  /** For each parameter of its route: its argument, its name by place, and how many of the nouns stand before it. */
  places?: { key: string; name: string; after: number }[];
}

export interface Usage extends Meaning {
  tool: Tool;
  /** With those inside a dict such as `fields`, and without that dict. */
  given: Argument[];
}

const READS = {
  get: /^(get|read|fetch|retrieve|show|view|describe|load|lookup)$/,
  list: /^(list|search|find|query)$/,
};
const WRITES = {
  set: /^(update|edit|set|patch|put|modify|change|rename|retitle|replace|save|write|upsert)$/,
  create: /^(create|insert|new|post)$/,
  add: /^(add|append|send|reply)$/,
  delete: /^(delete|remove|clear|destroy)$/,
};
const BY_METHOD: Record<string, Verb> = { PATCH: "set", PUT: "set", DELETE: "delete" };
const PREPOSITION = /^(by|for|of|in|on|to|from|with)$/;
/** Arguments that choose what a tool does, and those that choose the kind for a tool that takes any. */
const ACTION = /^(method|action|operation|op|mode)$/;
const KIND = /^(kind|table|collection|entity|resource|model|(object|entity|resource|record)?type)$/;

export function usageOf(tool: Tool, args: JsonObject): Usage {
  const action = Object.entries(args).find(
    ([key, value]) => !tool.route && ACTION.test(key) && isText(value),
  );
  const meaning = action ? withAction(tool, stringOf(action[1])) : meaningOf(tool);
  const given = argumentsIn(args, [], tool.inputSchema, meaning).filter(
    ({ path }) => path[0] !== action?.[0],
  );
  const kind = given.find(
    ({ name, isRequired }) => KIND.test(name) && (isRequired || tool.effect === "read"),
  );
  const nouns = meaning.nouns.length === 0 && isText(kind?.value) ? wordsOf(kind.value) : meaning.nouns;
  return { ...meaning, nouns, tool, given };
}

export const meaningOf = remembered((tool: Tool): Meaning => {
  const named = byName(tool, tool.name);
  return tool.route ? byRoute(tool, tool.route, named.verb) : named;
});

/** The names of a tool's parameters, as `plain` gives them. */
export const parametersOf = remembered(({ inputSchema }: Tool) => ({
  all: new Set(Object.keys(objectOf(inputSchema.properties)).map(plain)),
  required: new Set(listOf(inputSchema.required).map((key) => plain(stringOf(key)))),
}));

/** As in `issue_write(method="create")`. */
function withAction(tool: Tool, action: string): Meaning {
  const [own, chosen] = [meaningOf(tool), byName(tool, action)];
  return { ...chosen, nouns: [...own.nouns, ...chosen.nouns] };
}

function byName(tool: Tool, name: string): Meaning {
  const verbs = Object.entries(tool.effect === "read" ? READS : WRITES) as [Verb, RegExp][];
  const verbOf = (word = ""): Verb | undefined => verbs.find(([, pattern]) => pattern.test(word))?.[0];
  const words = wordsOf(name.replace(/create.?or.?(?=update)|(?<=update).?or.?create/i, ""));
  const at = words.findIndex((word) => verbOf(word));
  const end = words.findIndex((word) => PREPOSITION.test(word));
  const server = wordsOf(tool.server);
  const nouns = words
    .slice(0, end < 0 ? undefined : end)
    .filter((word, index) => index !== at && !FILLERS.has(word))
    .filter((word) => !(at > 0 && word === words[0] && server.includes(word) && at < words.length - 1));
  if (tool.effect !== "read") {
    const replaces = /^(put|replace)$/.test(words[at] ?? "");
    return { verb: verbOf(words[at]) ?? "other", nouns, replaces };
  }
  // `get_comments(id=5)` lists the comments of something else, where `comments_get(id=5)` gives one comment.
  const isPlural = words.at(-1) === nouns.at(-1) && !snakeCase(name).endsWith(words.at(-1) ?? "");
  return { verb: isPlural && name.endsWith("s") ? "list" : (verbOf(words[at]) ?? "get"), nouns };
}

function byRoute(tool: Tool, { method, path }: NonNullable<Tool["route"]>, named: Verb): Meaning {
  const nouns: string[] = [];
  const places: NonNullable<Meaning["places"]> = [];
  for (const segment of path.replace(/\.json$/, "").split("/")) {
    const key = /^\{([^}]+)\}$/.exec(segment)?.[1];
    const place = places.filter(({ after }) => after === nouns.length).length;
    if (key) places.push({ key, name: `${nouns.at(-1)}/${place}`, after: nouns.length });
    else nouns.push(...wordsOf(segment).filter((word) => !FILLERS.has(word)));
  }
  if (tool.effect === "read") return { verb: /\}(\.json)?\/?$/.test(path) ? "get" : "list", nouns, places };
  // A POST to a collection makes something. Its name may be no more than the method and the path.
  const isToCollection = /s(\.json)?\/?$/.test(path);
  const isNamed = named !== "other" && !/^post/i.test(tool.name);
  const ofPost = isNamed ? named : isToCollection ? "create" : "other";
  const verb = named === "add" ? named : (BY_METHOD[method] ?? ofPost);
  return { verb, nouns, places, replaces: method === "PUT" };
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
    const isHolder = HOLDERS.has(words.join("_")) || words.join() === meaning.nouns.at(-1);
    const own = objectOf(objectOf(schema.properties)[key]);
    if (isHolder && isObject(value)) return argumentsIn(value, [...outer, key], own, meaning);
    // A batch of one is a write to one record.
    const [only, second] = listOf(value);
    const isBatch = /^(input|record|update)$/.test(words.join()) || (isHolder && meaning.verb !== "set");
    if (isBatch && isObject(only) && second === undefined)
      return argumentsIn(only, [...outer, key, 0], objectOf(own.items), meaning);
    const place = outer.length === 0 ? meaning.places?.find((each) => each.key === key) : undefined;
    const name = place?.name ?? plain(key);
    return [{ name, words, path: [...outer, key], value, isRequired: required.includes(key) }];
  });
}
