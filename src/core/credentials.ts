// How a credential is told from other values, by its name or by its looks.

export const CREDENTIAL_NAME =
  /(token|secret|passw(or)?d|passphrase|(^|[_-])(pass|pat|auth|sig)|authorization|cookie|credentials?|^-*key|(api|access|private|secret|auth|subscription|service|license)[_-]?key([_-]?id)?)$/i;
export const FILE_PATH = /^(~|\.{1,2}|[a-z]:)?[\\/]/i;
const MIN_UNNAMED_SECRET_CHARS = 12;

/** The last words of names whose values say where, as whom or in which form a request is made. */
const PUBLIC_WORDS = `
  accept account agent beta branch bucket business channel company customer database dataset domain e-?mail
  environment group host index language location merchant namespace org organi[sz]ation origin prefer profile project
  realm referer region schema shop site source space store team tenant type user username version workspace`;
export const PUBLIC_WORD = `(${PUBLIC_WORDS.trim().split(/\s+/).join("|")})`;
export const PUBLIC_NAME = new RegExp(`${PUBLIC_WORD}([_-]?id)?$`, "i");

export function looksRandom(value: string): boolean {
  if (value.length < MIN_UNNAMED_SECRET_CHARS || FILE_PATH.test(value) || /\s/.test(value)) return false;
  return /[a-z]/i.test(value) && (/\d/.test(value) || /^(?=.*[a-z][A-Z])[\w+=-]{20,}$/.test(value));
}
