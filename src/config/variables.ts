import { homedir } from "node:os";
import { basename, join, resolve, sep } from "node:path";
import { configError } from "../core/errors.ts";
import { isObject, type Json, type JsonObject } from "../platform/json.ts";
import type { Findings } from "./findings.ts";
import { readTextFile } from "./document.ts";
import { withoutPastedSecret } from "./secrets.ts";

/** How a host writes a variable. The last group that matches is the reference; `$${` is a literal `${`. */
const SYNTAXES = {
  braces: /\$\$\{|\$\{([^{}]*)\}/g,
  shell: /\$\$\{|\$\{([^{}]*)\}|\$([A-Za-z_]\w*)/g,
  opencode: /\$?\{((?:env|file):[^{}]*)\}/g,
  none: /(?!)/g,
};

export type VariableSyntax = keyof typeof SYNTAXES;

export interface Scope {
  syntax: VariableSyntax;
  /** Where relative paths start. */
  folder: string;
  /** What `${workspaceFolder}` stands for. */
  workspace: string;
  /** Looked up before the environment: a server's arguments may refer to its own `env`. */
  own?: Record<string, string>;
  /** Where a relative `file:` starts, if not in `folder`. */
  fileFolder?: string;
  /** Gives a variable for the field `where`, in place of the environment. */
  lookUp?(name: string, where: string): string | undefined;
  /** Gives what stands for an unset variable that has no default, or throws in place of the usual error. */
  whenUnset?(name: string, where: string): string;
  findings: Findings;
}

const VARIABLE = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s;
const EDITOR_VALUE = /^(workspace(Folder|Root|FolderBasename)|userHome|pathSeparator)$/;

/** `where` names the field, for errors. They never show a value. */
export function expand(text: string, where: string, scope: Scope): string {
  return text.replaceAll(SYNTAXES[scope.syntax], (match, braced?: string, bare?: unknown) => {
    if (match === "$${") return "${";
    return valueOf(braced ?? String(bare), where, scope) ?? match;
  });
}

/** `prefix` leads each key in errors. */
export function expandValues(object: object, prefix: string, scope: Scope): JsonObject {
  const expanded = (value: Json, where: string): Json => {
    if (typeof value === "string") return expand(value, where, scope);
    if (Array.isArray(value)) return value.map((item) => expanded(item, where));
    return isObject(value) ? expandValues(value, `${where}.`, scope) : value;
  };
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key, expanded(value, prefix + key)]),
  );
}

/** What stands inside each `${...}` of `value`. */
export function referencesIn(value: Json): string[] {
  return [...JSON.stringify(value).matchAll(SYNTAXES.braces)].flatMap((match) => match[1] ?? []);
}

/** The environment variables that `text` refers to. */
export function variablesIn(text: string, syntax: VariableSyntax): string[] {
  return [...text.matchAll(SYNTAXES[syntax])]
    .map(([, braced, bare]) => braced ?? bare ?? "")
    .filter((reference) => !EDITOR_VALUE.test(reference))
    .flatMap((reference) => VARIABLE.exec(reference)?.[1] ?? []);
}

export function variableOf(name: string, where: string, scope: Scope): string | undefined {
  if (scope.own && Object.hasOwn(scope.own, name)) return scope.own[name];
  return scope.lookUp ? scope.lookUp(name, where) : process.env[name];
}

export function withHome(path: string): string {
  return /^~([\\/]|$)/.test(path) ? join(homedir(), path.slice(1)) : path;
}

export function absolutePath(path: string, folder: string): string {
  return resolve(folder, withHome(path));
}

/** The text of a file that a config refers to. */
export function readReferencedFile(path: string, where: string, scope: Scope): string {
  const absolute = absolutePath(path, scope.folder);
  const file = readTextFile(absolute, { isUnreadable: true });
  scope.findings.file(absolute, file ? "loaded" : "missing");
  scope.findings.secretFile(absolute);
  if (!file) throw configError(`"${where}" reads ${absolute}, which does not exist.`);
  return file.text;
}

/** Returns nothing for text that only looks like a variable, such as a shell's `${1}` or `${name%.*}`. */
function valueOf(reference: string, where: string, scope: Scope): string | undefined {
  if (/^workspace(Folder|Root)$/.test(reference)) return scope.workspace;
  if (reference === "workspaceFolderBasename") return basename(scope.workspace);
  if (reference === "userHome") return homedir();
  if (reference === "pathSeparator" || reference === "/") return sep;
  if (reference.startsWith("file:")) {
    const path = absolutePath(reference.slice("file:".length), scope.fileFolder ?? scope.folder);
    const content = readReferencedFile(path, where, scope).trim();
    scope.findings.variable(where, content);
    return content;
  }
  if (/^(input|config|command|workspaceFolder):[^-]/.test(reference)) {
    const advice = "Use an environment variable there, such as ${env:API_KEY}.";
    throw configError(`"${where}" uses \${${reference}}, which only the editor knows. ${advice}`);
  }
  const [, name, fallback] = VARIABLE.exec(reference) ?? [];
  if (name === undefined) return undefined;
  const set = variableOf(name, where, scope);
  const value = set || (fallback ?? set);
  if (typeof value !== "string") {
    if (scope.whenUnset) return scope.whenUnset(name, where);
    const shown = withoutPastedSecret(name);
    const advice = `Set it where codemode is started, or give a default: \${${shown}:-value}.`;
    throw configError(`"${where}" needs the variable ${shown}, which is not set. ${advice}`);
  }
  if (value === set) scope.findings.variable(name, value);
  return value;
}
