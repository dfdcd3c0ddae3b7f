// What a tool does, and to which kind of thing, as far as its name or its HTTP route says.
import type { Tool } from "../../core/source.ts";
import { listOf, objectOf, stringOf } from "../../platform/json.ts";
import { remembered } from "../../platform/maps.ts";
import { ANNOTATIONS, FILLERS, plain, wordsOf } from "./words.ts";

/** Only "set" puts its arguments in the place of fields. "other" may do anything. */
type Verb = "get" | "list" | "set" | "create" | "add" | "delete" | "other";

export interface Meaning {
  verb: Verb;
  /** The last is the kind of thing, and those before it narrow that. A name such as `get` has none. */
  nouns: string[];
  /** Set where it may clear the fields that it leaves out, as a PUT may. */
  replaces?: boolean;
  places?: Place[];
}

/** A parameter in a route's path. */
interface Place {
  key: string;
  /** Such as "repo/1", since two routes may have two names for one parameter. */
  name: string;
  /** How many of the nouns stand before it. */
  after: number;
}

const READS = {
  get: /^(get|read|fetch|retrieve|show|view|describe|load|lookup)$/,
  list: /^(list|search|find|query)$/,
};
const WRITES = {
  set: /^(update|edit|set|patch|put|modify|change|amend|rename|retitle|reprice|reschedule|(re)?assign|move|replace|save|(over)?write|upsert)$/,
  create: /^(create|insert|new|post)$/,
  add: /^(add|append|send)$/,
  delete: /^(delete|remove|clear|destroy)$/,
};
/** These are nouns in `publish_post` and `post_update`. */
const MAY_BE_NOUN = /^(post|change|new|view|query|set)$/;
const BY_METHOD: Record<string, Verb> = { PATCH: "set", PUT: "set", DELETE: "delete" };

export const meaningOf = remembered((tool: Tool): Meaning => {
  const named = meaningOfName(tool.name, tool);
  return tool.route ? meaningOfRoute(tool, tool.route, named.verb) : named;
});

/** The names of a tool's parameters, as `plain` gives them. */
export const parametersOf = remembered(({ inputSchema }: Tool) => ({
  all: new Set(Object.keys(objectOf(inputSchema.properties)).map(plain)),
  required: new Set(listOf(inputSchema.required).map((key) => plain(stringOf(key)))),
}));

/** In `set_invoice_due_date(id, due_date)`, the nouns end with the name of a field. This gives those before it. */
export function withoutField(nouns: string[], isParameter: (name: string) => boolean): string[] {
  const names = nouns.map((_, at) => nouns.slice(at).join(""));
  const start = names.findIndex((name) => [name, `${name}s`, `new${name}`].some(isParameter));
  return start < 0 ? nouns : nouns.slice(0, start);
}

export function meaningOfName(name: string, { effect, server }: Tool): Meaning {
  const verbs = Object.entries(effect === "read" ? READS : WRITES) as [Verb, RegExp][];
  const verbOf = (word = ""): Verb | undefined => verbs.find(([, pattern]) => pattern.test(word))?.[0];
  const words = wordsOf(name.replace(/(create|add).?or.?(?=update)/i, ""));
  const verbWord =
    words.find((word) => verbOf(word) && !MAY_BE_NOUN.test(word)) ??
    words.find((word, at) => verbOf(word) && (at === 0 || at < words.length - 1));
  const at = words.indexOf(verbWord ?? "");
  // The first word of `jira_get_issue` only names the server.
  const start = at > 0 && at < words.length - 1 && wordsOf(server).includes(words[0]!) ? 1 : 0;
  const nouns = nounsOf(words.filter((_, index) => index >= start && index !== at));

  if (effect === "read") {
    // `get_comments(id=5)` lists the comments of something else, where `comments_get(id=5)` gives one comment.
    const isPlural = words.at(-1) === nouns.at(-1) && name.endsWith("s") && !words.at(-1)?.endsWith("s");
    return { verb: isPlural ? "list" : (verbOf(verbWord) ?? "get"), nouns };
  }
  if (verbWord) return { verb: verbOf(verbWord)!, nouns, replaces: /^(put|replace)$/.test(verbWord) };
  // `comment` and `comment_on_issue` add a comment.
  if (ANNOTATIONS.has(words[0] ?? "") && nouns.at(-1) === words[0]) return { verb: "add", nouns };
  return { verb: "other", nouns: words.slice(0, endOf(words, /^(by|with|for|of|in|on|to|from)$/)) };
}

/** "comment to issue" gives "issue comment", and "user by email" gives "user". */
function nounsOf(words: string[]): string[] {
  const said = words.slice(0, endOf(words, /^(by|with)$/));
  const turn = endOf(said, /^(for|of|in|on|to|from)$/);
  return [...said.slice(turn + 1), ...said.slice(0, turn)].filter((word) => !FILLERS.has(word));
}

function endOf(words: string[], preposition: RegExp): number {
  const at = words.findIndex((word) => preposition.test(word));
  return at < 0 ? words.length : at;
}

function meaningOfRoute(tool: Tool, route: NonNullable<Tool["route"]>, named: Verb): Meaning {
  const path = route.path.replace(/(\.json|\/)$/, "");
  const nouns: string[] = [];
  const places: Place[] = [];
  for (const segment of path.split("/")) {
    const key = /^\{([^}]+)\}$/.exec(segment)?.[1];
    const count = places.filter(({ after }) => after === nouns.length).length;
    if (key) places.push({ key, name: `${nouns.at(-1)}/${count}`, after: nouns.length });
    else nouns.push(...wordsOf(segment).filter((word) => !FILLERS.has(word)));
  }
  if (tool.effect === "read") return { verb: path.endsWith("}") ? "get" : "list", nouns, places };
  // The name of a POST may be no more than its method and path. Then one to a collection makes something.
  const isNamed = named !== "other" && !/^post/i.test(tool.name);
  const ofPost = path.endsWith("s") ? "create" : "other";
  const verb = named === "add" ? named : (BY_METHOD[route.method] ?? (isNamed ? named : ofPost));
  return { verb, nouns, places, replaces: route.method === "PUT" };
}
