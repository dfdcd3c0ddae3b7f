// Scripts are Python, so a search's pattern has Python's meaning where JavaScript's would differ in silence.

const WORD = String.raw`\p{L}\p{N}_`;
const BOUNDARY = `(?:(?<=[${WORD}])(?![${WORD}])|(?<![${WORD}])(?=[${WORD}]))`;
const DIGITS: Record<string, string> = { "\\d": String.raw`\p{Nd}`, "\\D": String.raw`\P{Nd}` };
const SPELLINGS: Record<string, string> = {
  ...DIGITS,
  "\\w": `[${WORD}]`,
  "\\W": `[^${WORD}]`,
  "\\b": BOUNDARY,
  "\\B": `(?!${BOUNDARY})`,
  "\\A": "^",
  "\\Z": "$",
  "(?P<": "(?<",
  // Python takes these for plain characters where they have no other meaning.
  "{": "\\{",
  "}": "\\}",
  "]": "\\]",
};
const IN_SET: Record<string, string> = { ...DIGITS, "\\w": WORD, "\\W": "" };
/** An escape, a set of characters, a count, the start of a named group, or a stray bracket. */
const TOKEN = /\\[pPu]\{[^}]*\}|\\.|\[(?:\\.|[^\\\]])*\]|\{(?:\d+|\d*,\d*)\}|\(\?P<|[{}\]]/gs;

export function compilePattern(source: string): RegExp {
  const [flagGroup = "", flags = ""] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  return new RegExp(source.slice(flagGroup.length).replaceAll(TOKEN, translate), `${flags}u`);
}

function translate(token: string): string {
  if (token.startsWith("[")) return translateSet(token);
  return SPELLINGS[token] ?? plainEscape(token).replace(/^\{,/, "{0,");
}

function translateSet(set: string): string {
  const escapes = /\\./gs;
  const rest = set.replaceAll(escapes, (escape) => IN_SET[escape] ?? plainEscape(escape));
  if (!set.match(escapes)?.includes("\\W")) return rest;
  // A set cannot hold the opposite of another set, as in [^\W\d].
  return set.startsWith("[^") ? `(?:(?=[${WORD}])${rest})` : `(?:[^${WORD}]|${rest})`;
}

/** Unicode mode refuses harmless escapes such as `\#`, so those are given by their number. */
function plainEscape(token: string): string {
  return /^\\[^a-z\d]$/is.test(token) ? `\\u{${token.charCodeAt(1).toString(16)}}` : token;
}
