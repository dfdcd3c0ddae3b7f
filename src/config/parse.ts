import { basename, extname } from "node:path";
import type { ParseError } from "jsonc-parser";
import { CodemodeError, configError } from "../core/errors.ts";
import { isObject, type JsonObject, parseJson } from "../platform/json.ts";

/** What js-yaml throws. It counts lines and columns from 0. */
type YamlError = { reason?: string; mark?: { line: number; column: number } };

const JSON_FAULTS: Record<string, string> = {
  InvalidSymbol: "unexpected text; keys and strings need double quotes",
  InvalidEscapeCharacter: "a backslash in a string must be doubled",
  InvalidUnicode: "a backslash in a string must be doubled",
  UnexpectedEndOfString: "a string is not closed",
  UnexpectedEndOfComment: "a comment is not closed",
  PropertyNameExpected: "expected a key in double quotes",
  ValueExpected: "expected a value",
  ColonExpected: "expected a colon",
  CommaExpected: "expected a comma",
  CloseBraceExpected: "expected a closing }",
  CloseBracketExpected: "expected a closing ]",
  EndOfFileExpected: "expected the end of the file; is a brace missing or doubled?",
};

/** A config file's content. Every format is data: nothing here runs what it reads. */
export async function parseDocument(path: string, text: string): Promise<JsonObject> {
  if (text.trim() === "") return {};
  const parse = { json: parseJsonc, toml: parseToml, yaml: parseYaml }[formatOf(path, text)];
  const document = (await parse(path, text).catch(() => parse(path, withoutPasteMarks(text)))) ?? {};
  if (isObject(document)) return document;
  throw configError(`${path} must hold one object, such as { "mcpServers": { ... } }.`);
}

export function formatOf(path: string, text: string): "json" | "toml" | "yaml" {
  const extension = extname(path).toLowerCase();
  if (extension === ".toml") return "toml";
  const isBare = extension === "" && /^(config|\.?codemoderc)$/.test(basename(path));
  const isYaml = /^\.ya?ml$/.test(extension) || (isBare && !/^\s*([{/]|$)/.test(text));
  return isYaml ? "yaml" : "json";
}

async function parseJsonc(path: string, text: string): Promise<unknown> {
  await refuseDoubledRules(path, text);
  try {
    return parseJson(text);
  } catch {
    // Most files are plain JSON, and never load the lenient parser.
  }
  const { parse, printParseErrorCode } = await import("jsonc-parser");
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, {
    allowTrailingComma: true,
    allowEmptyContent: true,
  });
  const [error] = errors;
  if (!error) return value;
  const code = printParseErrorCode(error.error);
  const isCurly = /[“”‘’]/.test(text.charAt(error.offset));
  const fault = isCurly ? 'curly quotes must be straight ones (")' : (JSON_FAULTS[code] ?? code);
  throw errorAt(path, text, error.offset, fault);
}

/** JSON keeps only the last of two equal keys, which would silently drop the rules under the first. */
async function refuseDoubledRules(path: string, text: string): Promise<void> {
  const keys: string[] = text.match(/"(codemode|policy|deny|ask)"(?=\s*:)/g) ?? [];
  if (!keys.includes('"policy"') || new Set(keys).size === keys.length) return;
  const { visit } = await import("jsonc-parser");
  const seen = new Set<string>();
  visit(text, {
    onObjectProperty(key, offset, _length, _line, _column, parentPath) {
      const fullPath = JSON.stringify([...parentPath(), key]);
      if (seen.has(fullPath) && keys.includes(`"${key}"`))
        throw errorAt(path, text, offset, `"${key}" stands twice`);
      seen.add(fullPath);
    },
  });
}

/**
 * Blanks what pasting from a web page brings along: a Markdown fence, and no-break or zero-width spaces
 * outside of strings. Every other character keeps its place.
 */
export function withoutPasteMarks(text: string): string {
  return text.replaceAll(/"(?:[^"\\\n]|\\.)*"?|^```\w*|[\u00A0\u2000-\u200B\u202F\u3000\uFEFF]/gm, (match) =>
    match.startsWith('"') ? match : " ".repeat(match.length),
  );
}

async function parseToml(path: string, text: string): Promise<unknown> {
  const { parse, TomlError } = await import("smol-toml");
  try {
    // The parser's tables have no prototype, and so would never equal an object of ours.
    return structuredClone(parse(text.replaceAll(/\r\n?/g, "\n")));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The message's later lines quote the file.
    throw syntaxError(path, error.line, error.column, error.message.split("\n", 1).join(""));
  }
}

async function parseYaml(path: string, text: string): Promise<unknown> {
  // Only cosmiconfig's loader: making an explorer would run `.config/config.js` from the working directory.
  const { defaultLoadersSync } = await import("cosmiconfig");
  try {
    return defaultLoadersSync[".yaml"](path, text);
  } catch (error) {
    const { reason = "invalid YAML", mark = { line: 0, column: 0 } } = error as YamlError;
    // A reason may end by quoting an alias or a tag, which is what a secret that starts with * or ! is taken for.
    throw syntaxError(path, mark.line + 1, mark.column + 1, reason.replace(/(: | "| !<).*/s, ""));
  }
}

function errorAt(path: string, text: string, offset: number, fault: string): CodemodeError {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return syntaxError(path, lines.length, (lines.at(-1)?.length ?? 0) + 1, fault);
}

/** The parser's own error is not kept as the cause, because it quotes the file, secrets included. */
function syntaxError(path: string, line: number, column: number, fault: string): CodemodeError {
  const advice = `Fix the file at line ${line}, column ${column}.`;
  return configError(`${path}:${line}:${column}: ${fault}. ${advice}`);
}
