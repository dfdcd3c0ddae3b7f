import { snakeCase } from "./names.ts";

/** Words that name fields in all kinds of results. */
const COMMON = `
  access account action active address age amount api args asset assignee at attachment attribute author
  avatar balance base block body branch by byte cache category change channel child children city class code
  color column comment commit config contact content context cost count country created currency current
  cursor customer data date day default deleted description detail directory document domain done duration
  edge email enabled end entities entity entries entry error event exist failed field file filter first flag
  folder format from full group has hash head header height hit href icon id image index info input is issue
  item key kind label language last lat latitude length level limit line link list location log login lon
  longitude match max member message meta metadata method min mode model modified more name next node note
  number object offset ok option order organization output owner page paging parent path payload permission
  phone position price previous priority product project properties property quantity query range rate reason
  record ref region relation repo repository request resource response result role row schema score setting
  sha size slug source start stat state status stderr stdout step street subject success summary table tag
  target task team text time timestamp timezone title to token total type unit updated uri url usage user
  username value version warning weight width x y zip zone
`;

let common: Set<string> | undefined;

/** Rules out ids, dates, addresses, paths, random tokens and prose. */
export function isNameLike(key: string): boolean {
  if (key.length > 40 || !/^(?:@odata\.|[_$@]{0,2})[A-Za-z][\w-]*$/.test(key)) return false;
  // "s3_key" and "sha256" have digits, but not as "user_42" and "U024BE7" do.
  if (/[_-]\d|\d{4}|\d\D+\d/.test(key)) return false;
  const words = wordsOf(key);
  return words.length <= 7 && words.filter((word) => word.length <= 2).length <= 2;
}

/** Tells whether a key is built on a word that results commonly use, or that `text` about the tool does. */
export function vocabularyOf(text: string): (key: string) => boolean {
  const everywhere = (common ??= new Set(wordsOf(COMMON)));
  const own = new Set(wordsOf(text));
  return (key) => {
    const words = wordsOf(key);
    return everywhere.has(words.at(-1) ?? "") || words.every((word) => everywhere.has(word) || own.has(word));
  };
}

function wordsOf(text: string): string[] {
  return snakeCase(text)
    .split("_")
    .map((word) => word.replace(/(?<=..)s$/, ""));
}
