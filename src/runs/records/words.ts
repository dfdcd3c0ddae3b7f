// The words by which tools, arguments and fields tell what they are. Nouns stand in the singular.
import { snakeCase } from "../../catalog/names.ts";
import { entryOf } from "../../platform/maps.ts";
import { wordSet } from "../../platform/text.ts";

/** Words that end the name of an id, the surest first. */
export const IDS = [...wordSet("id uuid uid gid iid number index key identifier slug sku")];
/** These tell a record only where a call needs them, since a write may also set them. */
const NAMES = [...wordSet("path filepath filename uri name username login email")];
export const ID_WORDS = [...IDS, ...NAMES];

/** What records are kept in. The same id in another of these is another record. */
export const CONTAINERS = wordSet(`
  repo project workspace org tenant account team site space namespace database db schema table collection base
  bucket board channel calendar branch environment region`);

/** What can be put on a record without changing its other fields. */
export const ANNOTATIONS = wordSet(
  "comment note reply label tag assignee reviewer watcher reaction attachment",
);

/** Dicts that only hold a record's fields, in a call or in a result. */
export const HOLDERS = wordSet(`
  field property attribute body input patch data change update value request request_body param payload record kwarg`);

/** Keys of a result that say nothing of what is under them. */
export const WRAPPERS = wordSet(`
  item data result node edge value record row entry object element hit match list content response payload`);

/** Words of a tool's name that do not say which kind of record it is about. */
export const FILLERS = wordSet(`
  a an the api all my one many multiple single batch bulk detail info content record object row search
  open closed overdue unpaid pending active recent latest current`);

/** Arguments in which the pages of one list differ. */
export const PAGING =
  /page|cursor|offset|limit|after|before|start|skip|token|marker|since_?id|^(first|last)$/i;

const SAME = new Map(
  Object.entries({ repository: "repo", organization: "org", pr: "pull", people: "person" }),
);
const SECRET = /token|secret|passw|passphrase|credential|cookie|authorization|(api|private|access).?key/i;

/** A plan has the same few names in each of its writes. */
const split = new Map<string, string[]>();
const MAX_REMEMBERED = 5000;

/** "listPullRequests" gives "list" and "pull". */
export function wordsOf(name: string): string[] {
  if (split.size > MAX_REMEMBERED) split.clear();
  return entryOf(split, name, () => {
    const words = snakeCase(name).replace(/(?<=pull)_requests?/, "");
    return words.split("_").filter(Boolean).map(singular);
  });
}

/** The same for `dueDate` and `due_date`. */
export function plain(name: string): string {
  return name.toLowerCase().replaceAll(/[_-]/g, "");
}

export function looksSecret(name: string): boolean {
  return SECRET.test(name);
}

function singular(word: string): string {
  const one = word.replace(/(?<=..)ies$/, "y").replace(/(?<=ss|x|ch|sh|tus)es$|(?<=.[^su])s$/, "");
  return SAME.get(one) ?? one;
}
