// Which argument of a call names a record, and which others say where that record is kept.
import { isText, type Json, withShortestNumbers } from "../../platform/json.ts";
import type { Kinds } from "./kinds.ts";
import { type Argument, parametersOf, type Usage } from "./usage.ts";
import { ANNOTATIONS, CONTAINERS, IDS, NAMES } from "./words.ts";

export interface Target {
  id: Argument;
  /** The id as text, so that 7 and "7" are one. */
  value: string;
  /** The kind of the record. */
  nouns: string[];
  /** What the call is about beyond that record, such as a comment on it. */
  rest: string[];
}

const RANKS = [...IDS, ...NAMES];

/** A list of one id counts as that id. */
export function idText(value: Json | undefined): string | undefined {
  const id = withShortestNumbers(Array.isArray(value) && value.length === 1 ? value[0] : value);
  if (typeof id === "bigint" || (typeof id === "number" && Number.isInteger(id))) return String(id);
  return isText(id) && id !== "" ? id : undefined;
}

export function targetOf(usage: Usage, kinds: Kinds): Target | undefined {
  const target = usage.places ? byRoute(usage) : byNames(usage, kinds);
  const value = idText(target?.id.value);
  return target && value !== undefined ? { ...target, value } : undefined;
}

/** Whether the argument says where records are kept. An owner does that only beside a repository. */
export function isContainer({ name, words }: Argument, { given }: Usage): boolean {
  const noun = words.findLast((word) => !RANKS.includes(word)) ?? "";
  if (noun === "owner") return given.some((each) => each.words[0] === "repo");
  return name.includes("/") || CONTAINERS.has(noun);
}

/** The names of the arguments in which a write must agree with a read, for an id to mean the same in both. */
export function scopeOf(
  write: Usage,
  target: Target,
  read: Usage,
  isField: (name: string) => boolean,
): string[] {
  const gives = ({ given }: Usage, name: string): boolean => given.some((each) => each.name === name);
  const takes = (usage: Usage, name: string): boolean =>
    parametersOf(usage.tool).all.has(name) || gives(usage, name);
  const isUnique = /^[\da-f-]{24,}$/i.test(target.value);
  const isScope = (argument: Argument, usage: Usage): boolean => {
    const { name, words, value, isRequired } = argument;
    if (name === target.id.name || typeof value === "object") return false;
    if (write.places && name.includes("/"))
      return write.places.some((each) => each.name === name && each.after <= target.nouns.length);
    const isSet = words.every((word) => target.rest.includes(word)) || /^(state|status)$/.test(name);
    if (isSet || isUnique) return false;
    const isShared = takes(write, name) && takes(read, name);
    if (isContainer(argument, usage)) return isShared || (usage === write && isRequired);
    if (usage === write || !isShared) return false;
    return isRequired || (gives(write, name) && !isField(name));
  };
  const names = [write, read].flatMap((usage) => usage.given.filter((each) => isScope(each, usage)));
  return [...new Set(names.map(({ name }) => name))];
}

function byRoute({ places = [], nouns, verb, given }: Usage): Omit<Target, "value"> | undefined {
  const [outer, last] = [places.at(-2), places.at(-1)];
  // Taking a label off an issue changes the issue. A repository's own label is a record itself.
  const isOnRecord = outer && !CONTAINERS.has(nouns[outer.after - 1] ?? "");
  const place = isOnRecord && verb !== "get" && isMark(nouns.at(-1)) ? outer : last;
  const id = given.find(({ name }) => name === place?.name);
  return id && place && { id, nouns: nouns.slice(0, place.after), rest: nouns.slice(place.after) };
}

function byNames(usage: Usage, kinds: Kinds): Omit<Target, "value"> | undefined {
  const { verb, given, tool } = usage;
  const nouns = verb === "other" ? withoutVerb(usage.nouns, kinds) : usage.nouns;
  const ids = idsAmong(usage);
  const kindOf = ({ words }: Argument): string[] => words.slice(0, -1);
  const isAbout = (id: Argument, about: string[]): boolean =>
    kindOf(id).at(-1) === about.at(-1) && kindOf(id).every((word) => about.includes(word));

  // In `set_issue_state(id, state)` and `add_issue_comment(id, body)`, the id is the issue's.
  const isAdding = verb === "add" || verb === "create";
  const isGiven = (noun: string): boolean => given.some(({ words }) => words.join() === noun);
  const last = nouns.at(-1) ?? "";
  const isOwnText = verb === "set" && nouns.length === 1 && kinds.has(last) && !/^set/i.test(tool.name);
  const isPart =
    tool.effect !== "read" && !isOwnText && (isGiven(last) || (isAdding && ANNOTATIONS.has(last)));
  const whole = isPart ? nouns.slice(0, -1) : nouns;

  const own = ids.find((id) => isAbout(id, nouns) || isAbout(id, whole) || kindOf(id).length === 0);
  const others = ids.filter((id) => id !== own && kindOf(id).length > 0 && !isContainer(id, usage));
  const outer = others.find((id) => kindOf(id).every((word) => nouns.includes(word))) ?? others[0];
  const isNew = isAdding && !isPart && (verb === "create" || !IDS.includes(own?.words.at(-1) ?? ""));
  const isOnOuter = outer && verb !== "get" && isMark(last) && !(own && isAbout(own, whole) && isPart);
  if (own && !isNew && !isOnOuter) {
    const about = kindOf(own).length > 0 && isAbout(own, nouns) ? nouns : whole;
    return { id: own, nouns: about, rest: nouns.slice(about.length) };
  }
  if (outer)
    return { id: outer, nouns: kindOf(outer), rest: nouns.filter((noun) => !kindOf(outer).includes(noun)) };
  const id = given.find(({ name }) => name === kinds.lastNeededFor(whole));
  const isOwn = id && !isNew && (!isContainer(id, usage) || id.words[0] === whole.at(-1));
  return isOwn ? { id, nouns: whole, rest: nouns.slice(whole.length) } : undefined;
}

/** The arguments that may be ids, the likeliest first. */
function idsAmong({ given, tool }: Usage): Argument[] {
  const needsNothing = parametersOf(tool).required.size === 0;
  const rankOf = ({ words }: Argument): number => RANKS.indexOf(words.at(-1) ?? "");
  const isId = (argument: Argument): boolean =>
    rankOf(argument) < IDS.length || argument.isRequired || (needsNothing && argument.path.length === 1);
  const orderOf = (id: Argument): number => (id.isRequired || rankOf(id) === 0 ? 0 : 100) + rankOf(id);
  return given
    .filter((argument) => rankOf(argument) >= 0 && argument.words[0] !== "new" && isId(argument))
    .filter(({ value }) => value !== null)
    .toSorted(
      (a, b) => orderOf(a) - orderOf(b) || b.words.length - a.words.length || a.path.length - b.path.length,
    );
}

/** For a verb that we do not know, as in `void_invoice` and `invoice_void`. */
function withoutVerb(words: string[], kinds: Kinds): string[] {
  return kinds.has(words[0]) && !kinds.has(words.at(-1)) ? words.slice(0, -1) : words.slice(1);
}

/** Unlike a comment, a label on a record has no life of its own there. */
function isMark(noun = ""): boolean {
  return /^(label|tag|assignee|reviewer|watcher)$/.test(noun);
}
