// The values of a config that say who or where, such as an address or a project's name. A person who judges a write
// must see them, so they are not masked. A value counts only if it reads like words, and one in doubt does not.
import { PUBLIC_NAME } from "../core/credentials.ts";

/** Further names of plain values. They are kept out of `PUBLIC_NAME`, which also applies to headers. */
const NAMES_PLACE =
  /(owner|repo|repository|name|db|zone|cluster|queue|table|model|env|path|dir|folder|file|url|endpoint|server)([_-]?id)?$/i;
/** A name with such a word does not prove that its value is a secret, but the value stays masked. */
const HINTS_AT_SECRET =
  /(^|[_.-])(pin|salt|seed|hash|code|private|webhook|jwt|otp)($|[_.-])|pwd?($|[_.-])|pass/i;

const DOMAIN = String.raw`([a-z\d-]+\.)+`;
/** Values of these forms are plain under any name. A password such as "P@ssw0rd.net" is not taken for an address. */
const TELLING_FORMS = [
  new RegExp(String.raw`^[\w.+-]{2,}@${DOMAIN}[a-z]{2,}$`),
  new RegExp(String.raw`^${DOMAIN}(com|org|net|io|dev|cloud|internal|local|example|test)(:\d+)?$`),
  /^[a-z]{2,6}(-gov)?-(north|south|east|west|central)+-?\d[a-z]?$/,
];

/** "acme", "BuildBot", "EU", "db12", "1a" or "123456". */
const WORD = /^([A-Z]?[a-z]{1,15}([A-Z][a-z]{2,15}){0,3}|[A-Z]{1,12})?(\d{1,6}[a-z]?)?$/;
/** Such as Slack's "C024BE91L". Few keys are this short. */
const SHORT_ID = /^[A-Z][A-Z\d]{7,11}$/;
const MAX_CHARS = 100;

/** The caller has ruled out a name that says "secret". */
export function isPlainValue(name: string, value: string): boolean {
  if (value.length > MAX_CHARS || HINTS_AT_SECRET.test(name)) return false;
  const hasPublicName = PUBLIC_NAME.test(name) || NAMES_PLACE.test(name);
  if (hasPublicName && /id$/i.test(name) && SHORT_ID.test(value)) return true;
  const words = value.replace(/:\d{1,5}$/, "").split(/[-_./\\@+]/);
  return (
    words.every((word) => WORD.test(word)) &&
    (hasPublicName || TELLING_FORMS.some((form) => form.test(value)))
  );
}
