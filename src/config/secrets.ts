import { FILE_PATH, looksRandom } from "../core/credentials.ts";
import { isPlainValue } from "./plain-values.ts";

const SECRET_NAME =
  /token|secret|passw|pass$|passphrase|credential|auth(?!or$|or[^i])|cookie|key(?![a-z])|(^|_)(pat|dsn|sig)$/i;
const PLAIN_WORD = /^(true|false|null|none|auto|enabled|disabled)$/i;
const URL_START = /^[a-z][\w+.-]*:\/\//i;

/** Masking shorter text would garble ordinary output. */
const MIN_SECRET_CHARS = 4;
const MIN_VARIABLE_SECRET_CHARS = 8;

/** The parts of `value` that are worth masking, judged by its name and its looks. */
export function secretsIn(name: string, value: string): string[] {
  if (value.length < MIN_SECRET_CHARS || PLAIN_WORD.test(value) || value.includes("${caller:")) return [];
  if (URL_START.test(value)) return [...(SECRET_NAME.test(name) ? [value] : []), ...secretsInUrl(value)];
  const credentials = /^(?:bearer|basic|token) +(\S{4,})$/i.exec(value)?.[1];
  if (credentials) return [credentials];
  if (SECRET_NAME.test(name)) return /(file|path|dir)$/i.test(name) ? [] : [value];
  return looksRandom(value) && !isPlainValue(name, value) ? [value] : [];
}

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** True for any longer value that is not a word, a number, a path, a URL or a phrase. */
export function mayBeSecret(value: string): boolean {
  return (
    value.length >= MIN_VARIABLE_SECRET_CHARS &&
    ![/^[a-z]+$|^[\d.]+$|\s/i, FILE_PATH, URL_START].some((form) => form.test(value))
  );
}

/**
 * A name as an error may show it. A slip can put a secret where a name belongs: YAML reads `{ann:secret}` as one key,
 * and a token may be pasted between the braces of a variable.
 */
export function withoutPastedSecret(name: string): string {
  const isRandom = looksRandom(name) && /[a-z]/.test(name) && /\d/.test(name) && !name.includes("@");
  const [, label] = /^([\w@.-]+\s*[:=])./s.exec(name) ?? [];
  if (label !== undefined && !looksRandom(label)) return `${label}***`;
  return isRandom ? "***" : name;
}

/** A command line's arguments as names and values: `--key value`, `--key=value`, `KEY=value`, `Header: value`. */
export function namedArguments(args: string[]): [name: string, value: string][] {
  return args.flatMap((arg, index): [string, string][] => {
    const [, name, value] = /^-*([\w-]+)(?:=|:(?![/\\]) *)(.+)$/s.exec(arg) ?? [];
    if (name !== undefined && value !== undefined) return SECRET_NAME.test(name) ? [[name, value]] : [];
    if (URL_START.test(arg)) return [["", arg]];
    const flag = args[index - 1] ?? "";
    return /^-[\w-]+$/.test(flag) && SECRET_NAME.test(flag) && !arg.startsWith("-") ? [[flag, arg]] : [];
  });
}

function secretsInUrl(text: string): string[] {
  if (!URL.canParse(text)) return [];
  const url = new URL(text);
  return [
    ...secretsIn("password", url.password),
    ...secretsIn("", url.username),
    ...[...url.searchParams].flatMap(([name, value]) => secretsIn(name, value)),
    ...url.pathname.split("/").filter((part) => /^[\w=-]{20,}$/.test(part) && looksRandom(part)),
  ];
}
