// An API may quote the key that it was sent. Every answer passes through here before anything else reads it, so no key
// reaches a script, a file or the store. What stands in a key's place is never sent back, where it would overwrite data.
import { coreOf, masker } from "../../platform/mask.ts";
import { maybeRun, notRun } from "../delivery-error.ts";
import { isText, textOf, withoutKeys } from "./answer.ts";
import type { HttpAnswer, Key } from "./exchange.ts";
import { KEY_MARK } from "./keys.ts";

const MARK_WORD = coreOf(KEY_MARK);

/** `sent` are the keys of this request. One that is too short for `keys` is still found in a link. */
export function withMaskedKeys<Answer extends HttpAnswer>(
  answer: Answer,
  keys: string[],
  sent: Key[] = [],
): Answer {
  if (keys.length + sent.length === 0) return answer;
  const mask = masker(keys, KEY_MARK);
  const headers = new Headers(
    [...answer.headers].map(([name, value]) => [name, withoutKeys(mask(value), sent)]),
  );
  const isWide = isText(answer) && answer.body.includes(0);
  if (!isWide && !keys.some((key) => answer.body.includes(coreOf(key)))) return { ...answer, headers };

  // Latin-1 leaves every other byte as it is, whatever the charset. Only UTF-16 must be decoded to show a key.
  const text = isWide ? textOf(answer) : answer.body.toString("latin1");
  const masked = mask(text);
  if (masked === text) return { ...answer, headers };
  if (!isText(answer)) {
    const what = "answered with a file that holds its own key. Masking would damage the file";
    throw maybeRun(`${what}, so it is not passed on. The user can fetch it outside codemode`);
  }
  if (isWide) headers.set("content-type", `${headers.get("content-type")?.split(";")[0]}; charset=utf-8`);
  return { ...answer, headers, body: Buffer.from(masked, isWide ? "utf8" : "latin1") };
}

export function requireNoMark(url: URL, headers: Headers, body: string | Uint8Array = ""): void {
  const content = typeof body === "string" ? body : Buffer.from(body.buffer, body.byteOffset, body.length);
  if (![url.href, ...headers.values(), content].some((part) => part.includes(MARK_WORD))) return;
  const what = `was not asked: the request holds ${KEY_MARK}, which stood for a key in an earlier answer`;
  throw notRun(`${what} and is not the real value. Leave that field out, or give it a new value`);
}

/** A link to the next page may repeat the query of the entry's own address, whose key was masked in it. */
export function restoreQuery(url: URL, own: URL): void {
  if (!url.search.includes(MARK_WORD)) return;
  const ownPairs = own.search.slice(1).split("&");
  const restored = (pair: string): string => {
    const start = pair.slice(0, pair.indexOf("=") + 1);
    const original = start && pair.includes(MARK_WORD) && ownPairs.find((each) => each.startsWith(start));
    return original || pair;
  };
  url.search = url.search.slice(1).split("&").map(restored).join("&");
}
