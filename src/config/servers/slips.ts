import { isObject, type Json } from "../../platform/json.ts";
import type { Entry } from "../content.ts";
import type { VariableSyntax } from "../variables.ts";

/** Ways to write a variable, each with the dialects that expand it. The group is its name. */
const PLACEHOLDERS: [form: RegExp, expandedIn: VariableSyntax[]][] = [
  [/\$?\{\{ *(?:\w+\.)?([A-Z_][A-Z\d_]+) *\}\}/, []],
  [/(?<!\$)\{env:(\w+)\}/, ["opencode"]],
  [/(?<!\$)\$\{([A-Z_][A-Z\d_]+)\}/, ["braces", "shell"]],
  [/(?<!\$)\$\{env:(\w+)\}/, ["braces", "shell", "opencode"]],
  [/(?<=^|[ =])\$env:(\w+)/i, []],
  [/(?<=^|[ =])\$([A-Z_][A-Z\d_]{2,})(?=$|[ /])/, ["shell"]],
  [/(?<=^|[ =])%([A-Z_][A-Z\d_]{2,})%/, []],
];
const ADVICE: Record<VariableSyntax, (name: string) => string> = {
  braces: (name) => `Write \${${name}}.`,
  shell: (name) => `Write \${${name}}.`,
  opencode: (name) => `Write {env:${name}}.`,
  none: (name) => `This host expands nothing. Move the entry to codemode's config, and write \${${name}}.`,
};
/** JSON reads the \t and \n of C:\tools\new as a tab and a line break. */
const BROKEN_WINDOWS_PATH = /^(?:[A-Za-z]:|\.{1,2})(?:\\[^\t\n\r\f]*)?[\t\n\r\f\b]/;
const SHELL = /(^|[\\/])((ba|z)?sh|cmd|pwsh|powershell)(\.exe)?( |$)/i;

/** What loads, but is unlikely to be what the user meant. */
export function slipsIn({ value, dialect: { variables } }: Entry): string[] {
  const program = isObject(value) ? [value.command].flat()[0] : undefined;
  const isForShell = typeof program === "string" && SHELL.test(program);
  const own = isObject(value) && isObject(value.env) ? value.env : {};
  return textsIn(value, "").flatMap(([where, text]) => {
    if (BROKEN_WINDOWS_PATH.test(text))
      return `"${where}" holds a tab or a line break, because JSON reads a single backslash as an escape. Double each backslash.`;
    const isExpandedLater =
      /^(headersHelper|errorPatterns)/.test(where) || (isForShell && /^(args|command)/.test(where));
    const found = PLACEHOLDERS.map(
      ([form, expandedIn]) => !expandedIn.includes(variables) && form.exec(text),
    ).find(Boolean);
    // A server such as mcp-remote expands its own variables in its arguments.
    if (!found || isExpandedLater || (where.startsWith("args") && Object.hasOwn(own, found[1]!))) return [];
    return `"${where}" holds ${found[0]}, which is passed on as it stands. ${ADVICE[variables](found[1]!)}`;
  });
}

function textsIn(value: Json, where: string): [where: string, text: string][] {
  if (typeof value === "string") return [[where, value]];
  return Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, item]) =>
    textsIn(item, where ? `${where}.${key}` : key),
  );
}
