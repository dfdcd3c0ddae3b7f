// Adds, removes and switches the entries of one config file, and leaves the rest of its text as it is.
import { join } from "node:path";
import { pathsIn } from "../../platform/disk.ts";
import { usageError } from "../../core/errors.ts";
import { isObject, type Json, type JsonObject, stringifyJson } from "../../platform/json.ts";
import { withLock } from "../../platform/lock.ts";
import { userFolders } from "../../platform/paths.ts";
import { shellWord } from "../../platform/shell.ts";
import { hasBareEntries, hasSections, SERVER_KEYS } from "../content.ts";
import { type Document, encodeLike, readDocument, replaceFile, valueAt } from "../document.ts";
import { hostOfPath } from "../hosts/table.ts";
import { formatOf, parseDocument } from "../parse.ts";
import { movedFolder, placesFor } from "../places.ts";
import { absolutePath } from "../variables.ts";
import { editorFor } from "./editor.ts";
import { indentOf } from "./json-edit.ts";

export const API_KEYS = [["codemode", "apis"], ["apis"]];

export class EntryFile {
  readonly path: string;
  readonly #document: Document | undefined;
  readonly #content: JsonObject;
  #text: string;

  private constructor(path: string, document: Document | undefined) {
    this.path = path;
    this.#document = document;
    this.#content = document?.content ?? {};
    this.#text = document?.text ?? "";
  }

  /** Without a path, it is the user's own config. */
  static async open(given: string | undefined): Promise<EntryFile> {
    const path = given ? absolutePath(given, process.cwd()) : ownPath();
    const document = await readDocument(path);
    if (formatOf(path, document?.text ?? "") === "yaml")
      throw usageError(`${path} is YAML, whose comments an edit would lose. Edit it by hand.`);
    return new EntryFile(path, document);
  }

  /** Reads, changes and writes the file, and gives its path. Commands take turns, so that none undoes another's edit. */
  static edit(given: string | undefined, change: (file: EntryFile) => void | Promise<void>): Promise<string> {
    return withLock(join(userFolders().state, "config-edit.lock"), undefined, async () => {
      const file = await EntryFile.open(given);
      await change(file);
      // An edit that left the file unreadable would cost the user every other entry.
      await parseDocument(file.path, file.#text);
      replaceFile(file.path, encodeLike(file.#document, file.#text));
      return file.path;
    });
  }

  /** The keys that lead to the entry of this name. */
  find(name: string): string[] | undefined {
    const isBare = this.#isBare() && name !== "codemode";
    return [...(isBare ? [[]] : []), ...SERVER_KEYS, ...API_KEYS]
      .map((keys) => [...keys, name])
      .find((keys) => isObject(this.#at(keys)));
  }

  /** Where a new entry would stand, and the entry as this file's host spells it. */
  placeFor(entry: JsonObject): { section: string[]; written: JsonObject } {
    const apiSection = API_KEYS.find((keys) => isObject(this.#at(keys))) ?? API_KEYS[0]!;
    const section = "openapi" in entry || "graphql" in entry ? apiSection : this.#serverSection();
    const [setting] = Object.keys(this.#content).filter((key) => key !== "$schema");
    const readsTop = this.path !== ownPath() && !hostOfPath(this.path) && !hasSections(this.#content);
    if (setting && readsTop && !this.#isBare() && section[0] !== "apis")
      throw usageError(
        `With an entry in ${this.path}, --config would no longer read "${setting}" at its top. Move its settings under the key "codemode" first.`,
      );
    const { headers, ...rest } = entry;
    const isCodex = section[0] === "mcp_servers";
    return { section, written: isCodex && headers ? { ...rest, http_headers: headers } : entry };
  }

  add(name: string, entry: JsonObject): void {
    const { section, written } = this.placeFor(entry);
    const keys = [...section, name];
    const earlier = this.find(name);
    if (earlier && earlier.join() !== keys.join()) this.#remove(earlier);
    this.#set(keys, written);
  }

  async remove(name: string): Promise<void> {
    this.#remove(await this.#require(name));
  }

  /** Hosts differ in which of two keys they read, so the one that the entry or its host uses is set. */
  async switch(name: string, isOn: boolean): Promise<void> {
    const keys = await this.#require(name);
    const usesEnabled =
      this.#at([...keys, "enabled"]) !== undefined ||
      ["mcp_servers", "context_servers", "mcp"].includes(keys.at(-2) ?? "");
    if (usesEnabled) this.#set([...keys, "enabled"], isOn);
    if (isOn) this.#remove([...keys, "disabled"]);
    else if (!usesEnabled) this.#set([...keys, "disabled"], true);
  }

  /** As `find`. The error says which other file has the entry, if one does. */
  async #require(name: string): Promise<string[]> {
    const keys = this.find(name);
    if (keys) return keys;
    const missing = `${this.path} has no server or API "${name}".`;
    const moved = movedFolder();
    const places = await placesFor({ cwd: process.cwd() });
    for (const path of [...places.map((place) => place.path), ...pathsIn(moved)]) {
      const other = new EntryFile(path, await readDocument(path).catch(() => undefined));
      if (other.find(name))
        throw usageError(
          `${missing} It stands in another file. To change that, add: --config ${shellWord(path)}`,
        );
    }
    throw usageError(`${missing} Check the name.`);
  }

  #serverSection(): string[] {
    if (this.#isBare()) return [];
    const host = hostOfPath(this.path);
    // Other hosts than OpenCode keep options under "mcp".
    const present = SERVER_KEYS.find((keys) => keys.join() !== "mcp" && isObject(this.#at(keys)));
    const usual = formatOf(this.path, this.#text) === "toml" ? "mcp_servers" : "mcpServers";
    const section = present ?? [host?.serversKey ?? usual];
    if (section.join() !== "mcp") return section;
    throw usageError(`${host?.title} writes entries in a form of its own. Leave --config out.`);
  }

  #set(keys: string[], value: Json): void {
    const text = stringifyJson(value, 1).replaceAll(/^ +/gm, (spaces) =>
      indentOf(this.#text).repeat(spaces.length),
    );
    this.#text = editorFor(this.path).withProperty(this.#text, keys, text);
  }

  #remove(keys: string[]): void {
    this.#text = editorFor(this.path).withoutProperty(this.#text, keys);
  }

  #at(keys: string[]): Json | undefined {
    return valueAt(this.#content, keys);
  }

  #isBare(): boolean {
    return hasBareEntries(this.#content) && !SERVER_KEYS.some((keys) => this.#at(keys) !== undefined);
  }
}

function ownPath(): string {
  return join(userFolders().config, "config.json");
}
