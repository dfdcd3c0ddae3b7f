// Which argument of a call names a record, and of which kind that record is.
import { isText, type Json, withShortestNumbers } from "../../platform/json.ts";
import type { Kinds } from "./kinds.ts";
import { parametersOf } from "./meaning.ts";
import { type Argument, gives, isContainer, type Usage } from "./usage.ts";
import { ANNOTATIONS, CONTAINERS, ID_WORDS, IDS } from "./words.ts";

export interface Target {
  id: Argument;
  /** The id as text, so that 7 and "7" are one. */
  value: string;
  /** The kind of the record. */
  nouns: string[];
  /** What the call is about beyond that record, such as a comment on it. */
  rest: string[];
}

type Choice = Omit<Target, "value"> | undefined;

/** Taking one of these off an issue changes the issue, and leaves the thing itself as it is. */
const MARKS = /^(label|tag|assignee|reviewer|watcher)$/;

/** A list of one id counts as that id. */
export function idText(value: Json | undefined): string | undefined {
  const id = withShortestNumbers(Array.isArray(value) && value.length === 1 ? value[0] : value);
  if (typeof id === "bigint" || (typeof id === "number" && Number.isInteger(id))) return String(id);
  return isText(id) && id !== "" ? id : undefined;
}

export function targetOf(usage: Usage, kinds: Kinds): Target | undefined {
  const choice = usage.places ? byRoute(usage) : byNames(usage, kinds);
  const value = idText(choice?.id.value);
  return choice && value !== undefined ? { ...choice, value } : undefined;
}

/** The arguments that may be ids, the likeliest first. */
export function idsAmong({ given, tool }: Usage): Argument[] {
  const needsNothing = parametersOf(tool).required.size === 0;
  const rankOf = ({ words }: Argument): number => ID_WORDS.indexOf(words.at(-1) ?? "");
  const isNeeded = ({ isRequired, path }: Argument): boolean =>
    isRequired || (needsNothing && path.length === 1);
  const isLikely = (id: Argument): number => Number(id.isRequired || rankOf(id) === 0);
  return given
    .filter((each) => rankOf(each) >= 0 && (rankOf(each) < IDS.length || isNeeded(each)))
    .filter(({ words, value }) => words[0] !== "new" && value !== null)
    .toSorted((a, b) => isLikely(b) - isLikely(a) || rankOf(a) - rankOf(b) || a.path.length - b.path.length);
}

function byRoute({ places = [], nouns, verb, given }: Usage): Choice {
  const [outer, last] = [places.at(-2), places.at(-1)];
  const isOnOuter = verb === "delete" && MARKS.test(nouns.at(-1) ?? "") && last?.after === nouns.length;
  const place = isOnOuter && outer && !CONTAINERS.has(nouns[outer.after - 1] ?? "") ? outer : last;
  const id = given.find(({ name }) => name === place?.name);
  return id && place && { id, nouns: nouns.slice(0, place.after), rest: nouns.slice(place.after) };
}

function byNames(usage: Usage, kinds: Kinds): Choice {
  const { nouns, subject } = subjectOf(usage, kinds);
  const choose = (id: Argument, kind: string[]): Choice => ({
    id,
    nouns: kind,
    rest: nouns.filter((noun) => !kind.includes(noun)),
  });
  const kindOf = ({ words }: Argument): string[] => words.slice(0, -1);
  const isAmong = (id: Argument, words: string[]): boolean =>
    kindOf(id).every((word) => words.includes(word));
  const isOf = (id: Argument, kind: string[]): boolean =>
    kindOf(id).at(-1) === kind.at(-1) && isAmong(id, kind);

  const ids = idsAmong(usage);
  const own = ids.find((id) => isOf(id, nouns) || isOf(id, subject) || kindOf(id).length === 0);
  // As the invoice is in `send_reminder(invoice_id)`.
  const others = ids.filter((id) => id !== own && kindOf(id).length > 0 && !isContainer(id, usage));
  const outer = others.find((id) => isAmong(id, nouns)) ?? others[0];

  const isWhole = subject.length === nouns.length;
  // The name in `add_user(name)` is that of a new user, even if an older one has it too.
  const isNew =
    isWhole &&
    (usage.verb === "create" || (/^add/i.test(usage.tool.name) && !IDS.includes(own?.words.at(-1) ?? "")));
  const isMarkOnOuter = outer && isWhole && usage.verb !== "get" && MARKS.test(nouns.at(-1) ?? "");
  // The `sku` in `adjust_stock(sku)` is that of a product, whatever the tool is about.
  if (own?.name === "sku" && !isNew && !kinds.isRead(subject.at(-1)) && !kinds.has(subject.at(-1)))
    return choose(own, []);
  if (own && !isNew && !isMarkOnOuter)
    return choose(own, kindOf(own).length > 0 && isOf(own, nouns) ? nouns : subject);
  if (outer) return choose(outer, kindOf(outer));

  // As in `update_invoice(invoice=4411)`.
  const named = usage.given.find(({ words, isRequired }) => isRequired && words.join() === nouns.at(-1));
  const isChanging = usage.tool.effect !== "read" && usage.verb !== "create" && usage.verb !== "add";
  if (named && isChanging && kinds.isRead(nouns.at(-1)) && idText(named.value)) return choose(named, nouns);

  // An id may have any name, such as `isbn`. Then it is what the tool that gets one such record needs.
  const id = usage.given.find(({ name }) => name === kinds.lastNeededFor(subject));
  const isPlace = id && isContainer(id, usage) && id.words[0] !== subject.at(-1);
  return id && !isNew && !isPlace ? choose(id, subject) : undefined;
}

/** In `set_issue_state(id, state)` and `add_issue_comment(id, body)`, the subject is the issue, and the id is its id. */
function subjectOf(usage: Usage, kinds: Kinds): { nouns: string[]; subject: string[] } {
  const { verb, tool } = usage;
  const nouns = verb === "other" ? withoutVerb(usage.nouns, kinds) : usage.nouns;
  const last = nouns.at(-1) ?? "";
  // `update_note(id, note)` is about a note, where `set_note(id, note)` is about something that has one.
  const isOwnText = verb === "set" && nouns.length === 1 && kinds.has(last) && !/^set/i.test(tool.name);
  if (tool.effect === "read" || isOwnText) return { nouns, subject: nouns };
  const isAdding =
    verb === "add" || verb === "create" || (verb === "other" && nouns.length === usage.nouns.length);
  // The name in `create_label(name)` is the label's own.
  const hasId = usage.given.some(({ words }) => IDS.includes(words.at(-1) ?? ""));
  if (isAdding && hasId && ANNOTATIONS.has(last)) return { nouns, subject: nouns.slice(0, -1) };
  return { nouns, subject: kinds.subjectOf(tool, nouns, (name) => gives(usage, name)) };
}

/** For a verb that we do not know, as in `void_invoice` and `invoice_void`. `label_issue` puts a label on an issue. */
function withoutVerb(words: string[], kinds: Kinds): string[] {
  const [first = "", ...others] = words;
  if (kinds.has(first) && !kinds.has(words.at(-1))) return words.slice(0, -1);
  return ANNOTATIONS.has(first) ? [...others, first] : others;
}
