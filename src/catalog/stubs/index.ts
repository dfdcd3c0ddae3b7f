import { readFileSync } from "node:fs";
import { remembered } from "../../platform/maps.ts";
import { ownFile } from "../../platform/paths.ts";
import type { Binding } from "../../core/sandbox.ts";
import type { Listing, ToolSource } from "../../core/source.ts";
import { pythonName, toolNames } from "../names.ts";
import { claim } from "./python-text.ts";
import { serverModule } from "./server-module.ts";

export const SERVERS_FOLDER = "codemode/_servers";

const ANY = ": _types.Any";
/** A checker shows no import of `__builtins__.pyi` to scripts, so the module is bound by an assignment. */
const GLOBALS_HEAD = [
  "import codemode as _module",
  "from codemode import _servers, _types",
  "",
  "codemode = _module",
];

/** The texts of `.pyi` files, by their path in a checker's stub folder. */
export type StubFiles = ReadonlyMap<string, string>;

/** What a script can reach. A `Registry` is one. */
export interface Reachable {
  readonly sources: readonly ToolSource[];
  readonly bindings: readonly Binding[];
}

const moduleOf = remembered<Listing, string>(serverModule);

/** Stubs for the `codemode` module, for each source as it is known now, and for a script's globals. */
export function stubFiles({ sources, bindings }: Reachable, variables: readonly string[] = []): StubFiles {
  const files = new Map<string, string>();
  // A proxy, and a server that did not load, keep this type.
  const globals = new Map(bindings.flatMap(({ global }) => (global ? [[global, ANY]] : [])));

  const moduleNames = new Set<string>();
  for (const source of sources) {
    const own = bindings.filter(({ server, global, proxy }) => server === source.name && global && !proxy);
    if (own.length === 0) continue;
    // ASCII in lower case, so that every file system keeps two names apart.
    const slug = source.name.toLowerCase().replaceAll(/[^a-z\d]/g, "");
    const module = claim(moduleNames, `_${slug.slice(0, 60) || "server"}`);
    const listing = source.listing();
    files.set(`${SERVERS_FOLDER}/${module}.pyi`, listing ? moduleOf(listing) : serverModule());
    const server = `_servers.${module}.Server`;
    for (const { global = "", tool } of own) {
      const method = tool !== undefined && listing && toolNames(listing).spelling(tool);
      if (tool === undefined) globals.set(global, `: ${server}`);
      else if (method) globals.set(global, ` = ${server}().${method}`);
    }
  }
  for (const name of ["_", ...variables.filter(isVariableName)]) globals.set(name, ANY);

  const imports = [...moduleNames].map((name) => `from . import ${name} as ${name}`);
  return files
    .set(`${SERVERS_FOLDER}/__init__.pyi`, textOf(imports))
    .set("codemode/__init__.pyi", codemodeModule(bindings))
    .set("codemode/_types.pyi", ownStub("_types.pyi"))
    .set("__builtins__.pyi", textOf([...GLOBALS_HEAD, ...[...globals].map((parts) => parts.join(""))]));
}

export function isVariableName(name: string): boolean {
  return pythonName(name) === name && name !== "codemode";
}

/** Each global is an attribute of the module too, unless the module uses that name. */
function codemodeModule(bindings: readonly Binding[]): string {
  const text = ownStub("__init__.pyi");
  const used = new Set(text.match(/(?<=^|^def |^class | import (?:\w+, )*)\w+/gm));
  const attributes = bindings.flatMap(({ global }) =>
    global && !used.has(global) ? [`${global}: Any`] : [],
  );
  return textOf([text, ...attributes]);
}

function ownStub(name: string): string {
  return readFileSync(ownFile(`catalog/stubs/python/${name}`), "utf8");
}

function textOf(lines: string[]): string {
  return `${lines.join("\n")}\n`;
}
