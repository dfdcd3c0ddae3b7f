// Which of an entry's values are keys. These are masked in an API's data, so this is narrower than what is masked in
// logs: an account's id or an e-mail address in a header is data too, and a script needs it whole.
import { unescape } from "node:querystring";
import type { ApiConfig } from "../../core/config.ts";
import { CREDENTIAL_NAME, looksRandom, PUBLIC_NAME, PUBLIC_WORD } from "../../core/credentials.ts";

/** Stands in an answer where a key stood. No escaping changes its letters, so it is known if it is sent back. */
export const KEY_MARK = "***MaskedByCodemode***";

/** Text that is shorter, or a plain word or number of up to twelve characters, stands in data by chance. */
export const MIN_KEY_CHARS = 8;
const PLAIN = /^([a-z]{1,12}|\d{1,12})$/;

/** A scheme that is named only "user" or "account" holds a key for one. */
const PUBLIC_SCHEME = new RegExp(`(${PUBLIC_WORD}[_-]?id|user[_-]?name)$`, "i");
const EMAIL_ADDRESS = /^[^\s:@]+@[^\s:@]+\.[a-z]+$/i;
/** A shorter user beside a real password is the name of an account, such as "deploy_bot_2024". */
const MIN_USER_KEY_CHARS = 20;

export function keysInEntry({ transport, security }: ApiConfig): string[] {
  const { username, password, searchParams } = new URL(transport.url);
  return [
    ...Object.entries(security).flatMap(([name, value]) => keysInScheme(name, value.trim())),
    ...(username || password ? keysInValue(unescape(`${username}:${password}`)) : []),
    ...[...searchParams, ...Object.entries(transport.headers)].flatMap(([name, value]) =>
      keysIn(name, value),
    ),
    ...keysInValue(transport.oauth?.clientSecret ?? ""),
  ];
}

/** Some APIs describe the account that goes with a key as a security scheme of its own. */
function keysInScheme(name: string, value: string): string[] {
  const isAccount = EMAIL_ADDRESS.test(value) || (PUBLIC_SCHEME.test(name) && !value.includes(":"));
  return isAccount && !CREDENTIAL_NAME.test(name) ? [] : keysInValue(value);
}

/** The keys in a header, a cookie or a query's parameter. */
export function keysIn(name: string, value: string): string[] {
  if (/^cookie$/i.test(name))
    return [...value.matchAll(/([^=;\s]+)=([^;]*)/g)].flatMap(([, cookie, held]) => keysIn(cookie!, held!));
  const hasScheme = /^(bearer|basic|token) /i.test(value);
  const isPublic = PUBLIC_NAME.test(name) || EMAIL_ADDRESS.test(value);
  const isKey = CREDENTIAL_NAME.test(name) || hasScheme || (looksRandom(value) && !isPublic);
  return isKey ? keysInValue(value) : [];
}

/** A credential without its scheme, and those parts of it that a server may quote alone. */
function keysInValue(value: string): string[] {
  const [, scheme = "", token = ""] = /^(?:([\w-]+) +)?(.*)$/s.exec(value)!;
  const pair = /^basic$/i.test(scheme) ? Buffer.from(token, "base64").toString() : value;
  const parameters = [...token.matchAll(/(\w+)="?([^\s",=]+)/g)].flatMap(([, name, held]) =>
    CREDENTIAL_NAME.test(name!) ? held! : [],
  );
  // A token that could be any word is still told by its scheme.
  return [isDistinct(token) ? token : value, ...parameters, ...keysInPair(pair)].filter(isDistinct);
}

function isDistinct(key: string): boolean {
  return key.length >= MIN_KEY_CHARS && !PLAIN.test(key);
}

/** Of "user:password". Where the password is empty or a stand-in such as "X", the user is the key. */
function keysInPair(pair: string): string[] {
  const [, user, password] = /^([^:]*):(.*)$/s.exec(pair) ?? [];
  if (user === undefined || password === undefined) return [];
  const isName = user.includes("@") || (user.length < MIN_USER_KEY_CHARS && isDistinct(password));
  const isUserKey = looksRandom(user) && !isName && !looksRandom(password);
  return [btoa(Buffer.from(pair).toString("latin1")), isUserKey ? user : pair, password];
}
