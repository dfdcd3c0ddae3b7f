// GraphQL promises that only a mutation's root fields act, but real schemas put operations on other types too, as in
// `Note { delete }`. No schema marks them, so their names have to tell. The lists lean to the safe side: a harmless
// field that they catch can still be named in `select`.

import { wordSet } from "../../platform/text.ts";

const DESTROYING = wordSet(
  "clear delete destroy erase expunge flush prune purge remove revoke truncate wipe",
);
/** Verbs that are seldom nouns. */
const ACTING = wordSet(`
  abort accept activate add apply approve assign attach cancel confirm create deactivate decrement deny detach disable
  discard dismiss enable enqueue execute expire generate increment insert invalidate kill logout migrate notify pay
  publish reactivate reboot rebuild recalculate recompute regenerate reindex reject reload rename renew reopen replace
  resend reset restart restore resume retry revert rollback rotate save send shutdown submit subscribe suspend
  terminate toggle unarchive unassign unblock undo unfollow uninstall unlink unlock unpin unpublish unsubscribe upsert`);
/** Verbs that also begin the names of data, such as `refreshToken` or `mergeCommit`. */
const AMBIGUOUS = wordSet(`
  archive backup ban block cleanup clone close commit complete copy deploy do drop duplicate edit export follow force
  import install invite like lock mark merge move mute pause pin process push refresh refund release run set sign start
  stop sync touch transfer trash trigger update upgrade`);
/** With one of these, a name tells about an action and is none: `canDelete`, `deleteAt`, `deleteBranchOnMerge`. */
const DESCRIBING = wordSet(`
  after allow allowed allows at auto automatically before by can cannot could date enabled has is last may next on
  pending policy reason required requires should time when will`);
/** The last words of fields that take arguments only to shape their data, such as `avatarUrl(size)`. */
const FORMATTED = wordSet(`
  address amount at available body content count data date description excerpt formatted html label list metafields
  name price reason size slug src summary text time title uri url value`);

/** The last words of arguments that only shape a value, as in `created(format)` and `weight(unit)`. */
const SHAPING = wordSet(`
  currency decimals format height lang language length locale precision scale size timezone truncate tz unit units
  width zone`);

export interface Candidate {
  name: string;
  /** The name of its type, without `!` and `[]`. */
  type: string;
  isLeaf: boolean;
  isList: boolean;
  argumentNames: string[];
  /** Set where a mutation takes a value of the same name and type, which shows that this is a stored setting. */
  isSettable: boolean;
}

/** Whether a field may do more than give data. `isOnResult` is set for a field of a mutation's payload. */
export function mayAct(field: Candidate, isOnResult: boolean): boolean {
  if (isNamedAsAction(field, isOnResult)) return true;
  return field.argumentNames.length > 0 && !isNamedAsData(field);
}

/** Any word can be a verb, so a field that takes arguments needs a sign that it is none. */
function isNamedAsData({ name, type, isLeaf, isList, argumentNames }: Candidate): boolean {
  const words = wordsOf(name);
  const last = words.at(-1)!;
  if (/^(is|has|can|any|total)$/.test(words[0]!)) return true;
  if (type === "Boolean" || startsWithVerb(name)) return false;
  if (isLeaf && argumentNames.every((each) => SHAPING.has(wordsOf(each).at(-1)!))) return true;
  return FORMATTED.has(last) || (isList && last.endsWith("s"));
}

export function isNamedAsAction(field: Candidate, isOnResult: boolean): boolean {
  const { name, type, isLeaf, isSettable } = field;
  const words = wordsOf(name);
  const [first, last] = [words[0]!, words.at(-1)!];
  if (words.some((word) => DESCRIBING.has(word))) return false;
  // `payRate` may be a setting. `publish` and `deleteFiles` may also be what a mutation is told to do besides.
  if (isSettable && words.length > 1 && !DESTROYING.has(first) && !DESTROYING.has(last)) return false;
  // `refund: Refund` and `mergeCommit: Commit` are named for what they give.
  const isNoun = !isLeaf && wordsOf(type).includes(last);
  const givesText = isLeaf && !/^(Boolean|Void)$/.test(type);
  if (DESTROYING.has(first) || ACTING.has(first) || DESTROYING.has(last))
    // A payload's `resetToken` is given only once, so it must not be left out.
    return words.length === 1 || !(isOnResult && (givesText || isNoun));
  return AMBIGUOUS.has(first) && !givesText && !isNoun;
}

export function startsWithVerb(name: string): boolean {
  const first = wordsOf(name)[0]!;
  return DESTROYING.has(first) || ACTING.has(first) || AMBIGUOUS.has(first);
}

/** Whether the name alone is enough to make a query that selects it count as a write. */
export function isNamedAsDestroying(name: string): boolean {
  const words = wordsOf(name);
  const isData = words.length > 1 && FORMATTED.has(words.at(-1)!) && words.at(-1) !== "data";
  return DESTROYING.has(words[0]!) && !isData && !words.some((word) => DESCRIBING.has(word));
}

export function wordsOf(name: string): string[] {
  return (name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? [name]).map((word) => word.toLowerCase());
}
