import { bindingsOf, serverGlobal } from "../catalog/globals.ts";
import { NameTable } from "../catalog/names.ts";
import type { SearchIndex } from "../catalog/search/index.ts";
import type { ConfigProblem } from "../core/config.ts";
import { CodemodeError } from "../core/errors.ts";
import type { Binding } from "../core/sandbox.ts";
import type { Listing, Tool, ToolSource } from "../core/source.ts";

export type ToolFilter = (tool: Tool) => boolean;

const tables = new WeakMap<Listing, NameTable<Tool>>();

function toolTable(listing: Listing): NameTable<Tool> {
  let table = tables.get(listing);
  if (!table) tables.set(listing, (table = new NameTable(listing.tools.map((tool) => [tool.name, tool]))));
  return table;
}

/** The tools that `written` may mean. More than one makes it ambiguous. */
export function matchesIn(listing: Listing | undefined, written: string, exact: boolean): Tool[] {
  const matches = listing ? toolTable(listing).matches(written) : [];
  return exact && matches[0]?.name !== written ? [] : matches;
}

/** The attribute that leads to a tool. Without one it takes a subscript. */
export function attributeOf(listing: Listing, tool: Tool): string | undefined {
  return toolTable(listing).spelling(tool.name);
}

/** One set of sources, and the names by which Python reaches them. */
export class Directory {
  /** The sources that scripts can find, and a stand-in for each server that its config keeps from loading. */
  readonly servers: ToolSource[];
  readonly #names: NameTable<ToolSource>;
  readonly #functionSources: ToolSource[];
  #functionListings: (Listing | undefined)[] | undefined;
  #bindings: Binding[] = [];
  #search: { listings: (Listing | undefined)[]; index: SearchIndex } | undefined;
  #globals = new Map<string, string | undefined>();

  constructor(sources: ToolSource[], problems: ConfigProblem[]) {
    const all = [
      ...sources,
      ...problems.flatMap(({ server, message }) => (server ? brokenSource(server, message) : [])),
    ];
    this.#names = new NameTable(all.map((source) => [source.name, source]));
    this.servers = all.filter((source) => source.exposure !== "none" && this.source(source.name) === source);
    this.#functionSources = this.servers.filter(({ exposure }) => exposure === "functions");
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
    const attribute = source?.toolAt ? tool.name : listing && attributeOf(listing, tool);
    return attribute ? `${server}.${attribute}` : `${server}[${JSON.stringify(tool.name)}]`;
  }

  /** The same, where its server goes without saying: "list_issues". */
  shortNameOf(tool: Tool): string {
    return this.calleeOf(tool).replace(`${this.serverText(tool.server)}.`, "");
  }

  /** Every tool that is known now. */
  tools(isVisible: ToolFilter): Tool[] {
    return this.servers.flatMap((source) => toolsOf(source, isVisible));
  }

  /** Over every tool that is known now. */
  async searchIndex(): Promise<SearchIndex> {
    const { SearchIndex } = await import("../catalog/search/index.ts");
    const listings = this.servers.map((source) => source.listing());
    if (!this.#search || !areSame(this.#search.listings, listings)) {
      this.#search = { listings, index: new SearchIndex(this.tools(() => true)) };
    }
    return this.#search.index;
  }

  /** Bare functions are globals, so the globals follow their listings. */
  #refresh(): void {
    const listings = this.#functionSources.map((source) => source.listing());
    if (areSame(this.#functionListings, listings)) return;
    this.#functionListings = listings;
    this.#bindings = bindingsOf(this.servers);
    this.#globals = new Map(this.#bindings.map((binding) => [keyOf(binding), binding.global]));
  }
}

export function toolsOf(source: ToolSource, isVisible: ToolFilter): Tool[] {
  return source.listing()?.tools.filter(isVisible) ?? [];
}

function areSame<Item>(before: Item[] | undefined, now: Item[]): boolean {
  return before?.every((item, index) => item === now[index]) ?? false;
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
