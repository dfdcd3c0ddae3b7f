// What a parser makes of a broken file cannot show that an entry is gone: one stray quote may hide all that follows.
// So an entry is looked for in the text itself, in a way that fits JSON, YAML and TOML alike.
import { unicodeEscapes } from "../../platform/text.ts";
import { isTypoOf } from "../../validation/near.ts";
import { withoutPasteMarks } from "../parse.ts";

const QUOTE = `["'“”‘’]`;
/** What may stand before and after a whole value. */
const BEFORE = String.raw`(?<![^\s"'“”‘’{[,])`;
const AFTER = String.raw`(?![^\s"'“”‘’}\],;])`;
const STRING = String.raw`"(?:[^"\\\r\n]|\\.)*"|'[^'\r\n]*'`;
/** People comment a line out with the sign of another format too. */
const COMMENT = String.raw`(?<![^\s{[,])(?:\/\/.*|\/\*[^]*?\*\/|#.*)`;
/** The bracket of an IPv6 address closes no list. */
const CLOSING_BRACKET = String.raw`(?<!\[[\da-f:"]*:[\da-f"]*)\]`;
/** The colons in a URL end no key. */
const NEXT_KEY = String.raw`[\w-]+["'\s]*(?::(?![\w/:]|"[/\d])|=)`;
const YAML_KEY_WITHOUT_COLON = String.raw`^\s*\w+\s+- `;
const LIST_END = new RegExp([CLOSING_BRACKET, NEXT_KEY, YAML_KEY_WITHOUT_COLON].join("|"), "im");

export class TextSearch {
  readonly #text: string;

  constructor(text: string) {
    const parts = new RegExp(`(${STRING})|${COMMENT}`, "g");
    this.#text = withoutPasteMarks(text).replaceAll(parts, (_, quoted?: string) => quoted ?? " ");
  }

  /** The same, up to a comment that is opened and never closed. */
  get beforeOpenComment(): TextSearch {
    return new TextSearch(this.#text.replace(/^\s*\/\*[^]*/m, ""));
  }

  /** The keys in the text that stand for `key`: itself, or else its typos. */
  spellingsOf(key: string): string[] {
    if (this.hasName(key)) return [key];
    return [...new Set(this.#text.match(/[\w-]+/g))].filter((word) => isTypoOf(word, key));
  }

  hasName(name: string): boolean {
    return new RegExp(keyPattern(name)).test(this.#text);
  }

  hasPair(key: string, value: string): boolean {
    const pair = String.raw`${keyPattern(key)}[\s"'“”‘’:=,]*${loosely(value)}${AFTER}`;
    return new RegExp(pair).test(this.#text);
  }

  hasItem(key: string, item: string): boolean {
    const pattern = new RegExp(BEFORE + loosely(item) + AFTER);
    return this.spellingsOf(key).some((spelling) => {
      const [, ...lists] = this.#text.split(
        new RegExp(String.raw`${keyPattern(spelling)}[\s"'“”‘’]*(?:[:=[]|(?=- ))`),
      );
      return lists.some((rest) => pattern.test(rest.split(LIST_END, 1)[0] ?? ""));
    });
  }
}

/** TOML joins keys with dots. What follows a dash is an item of a YAML list. */
function keyPattern(key: string): string {
  return String.raw`(?<![\w@-]|- ["']?)${loosely(key)}(?![\w@-])`;
}

/** Matches the text, also with a stray quote in it. */
function loosely(text: string): string {
  return text.split("").map(unicodeEscapes).join(`${QUOTE}?`);
}
