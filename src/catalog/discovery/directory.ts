import { bindingsOf, serverGlobal } from "../globals.ts";
import { NameTable, toolNames } from "../names.ts";
import type { SearchIndex } from "../search/index.ts";
import type { ConfigProblem } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { Binding } from "../../core/sandbox.ts";
import type { Listing, Tool, ToolSource } from "../../core/source.ts";
import type { Shapes } from "./shape-store.ts";

export type ToolFilter = (tool: Tool) => boolean;

/** What discovery answers one caller from: the sources, their result shapes, and which tools the caller sees. */
export interface Catalog {
  directory: Directory;
  shapes: Shapes;
  isVisible: ToolFilter;
}

/** The tools that `written` may mean. More than one makes it ambiguous. */
export function matchesIn(listing: Listing | undefined, written: string, exact: boolean): Tool[] {
  const matches = listing ? toolNames(listing).matches(written) : [];
  return exact && matches[0]?.name !== written ? [] : matches;
}

/** One set of sources, and the names by which Python reaches them. */
export class Directory {
  readonly #servers: ToolSource[];
  readonly #names: NameTable<ToolSource>;
  readonly #functionSources: ToolSource[];
  #boundFrom: (Listing | ToolSource | undefined)[] | undefined;
  #bindings: Binding[] = [];
  #search: { listings: (Listing | undefined)[]; index: SearchIndex } | undefined;
  #globals = new Map<string, string | undefined>();

  constructor(sources: ToolSource[], problems: ConfigProblem[]) {
    const all = [
      ...sources,
      ...problems.flatMap(({ server, message }) => (server ? brokenSource(server, message) : [])),
    ];
    this.#names = new NameTable(all.map((source) => [source.name, source]));
    this.#servers = all.filter((source) => source.exposure !== "none" && this.source(source.name) === source);
    this.#functionSources = this.#servers.filter(({ exposure }) => exposure === "functions");
  }

  /** The sources that scripts can find, and a stand-in for each server that its config keeps from loading. */
  get servers(): ToolSource[] {
    return this.#servers.filter((source) => !source.isVacant?.());
  }

  get bindings(): Binding[] {
    this.#refresh();
    return this.#bindings;
  }

  source(name: string): ToolSource | undefined {
    return this.#names.exact(name);
  }

  /** The servers that a model may mean by `written`: a name, a global or an alias. */
  matches(written: string): ToolSource[] {
    const exact = this.source(written);
    if (exact) return [exact];
    const byGlobal = this.servers.filter(({ name }) => serverGlobal(name) === written);
    return byGlobal.length > 0 ? byGlobal : this.#names.matches(written);
  }

  /** The Python expression for a server. */
  serverText(name: string): string {
    this.#refresh();
    if (this.source(name)?.exposure === "none") return "codemode";
    return this.#globals.get(keyOf({ server: name })) ?? `codemode.servers[${JSON.stringify(name)}]`;
  }

  /** The Python expression for a tool: "github.list_issues". */
  calleeOf(tool: Tool): string {
    const server = this.serverText(tool.server);
    const bare = this.#globals.get(keyOf({ server: tool.server, tool: tool.name }));
    if (bare) return bare;
    const source = this.source(tool.server);
    const listing = source?.listing();
    const attribute = source?.toolAt ? tool.name : listing && toolNames(listing).spelling(tool.name);
    return attribute ? `${server}.${attribute}` : `${server}[${JSON.stringify(tool.name)}]`;
  }

  /** The expression for a tool without its server: "list_issues". */
  shortNameOf(tool: Tool): string {
    return this.calleeOf(tool).replace(`${this.serverText(tool.server)}.`, "");
  }

  /** Every tool that is known now. */
  tools(isVisible: ToolFilter): Tool[] {
    return this.servers.flatMap((source) => toolsOf(source, isVisible));
  }

  /** An index of every tool that is known now. It is built again when a listing changes. */
  async searchIndex(): Promise<SearchIndex> {
    const { SearchIndex } = await import("../search/index.ts");
    const listings = this.servers.map((source) => source.listing());
    if (!this.#search || !areSame(this.#search.listings, listings)) {
      this.#search = { listings, index: new SearchIndex(this.tools(() => true)) };
    }
    return this.#search.index;
  }

  /** Works out the globals again when the sources, or the listing of one of bare functions, have changed. */
  #refresh(): void {
    const { servers } = this;
    const inputs = [...this.#functionSources.map((source) => source.listing()), ...servers];
    if (areSame(this.#boundFrom, inputs)) return;
    this.#boundFrom = inputs;
    this.#bindings = bindingsOf(servers);
    this.#globals = new Map(this.#bindings.map((binding) => [keyOf(binding), binding.global]));
  }
}

export function toolsOf(source: ToolSource, isVisible: ToolFilter): Tool[] {
  return source.listing()?.tools.filter(isVisible) ?? [];
}

function areSame<Item>(before: Item[] | undefined, now: Item[]): boolean {
  return before?.length === now.length && before.every((item, index) => item === now[index]);
}

function keyOf({ server, tool }: Binding): string {
  return JSON.stringify([server, tool]);
}

function brokenSource(name: string, reason: string): ToolSource {
  const refuse = (): Promise<never> =>
    Promise.reject(new CodemodeError("upstream", reason, { server: name, mayHaveRun: false }));
  return {
    name,
    exposure: "object",
    status: () => ({ state: "failed", reason }),
    listing: () => undefined,
    load: refuse,
    call: refuse,
    close: () => Promise.resolve(),
  };
}
