import { identifier, NameTable, pythonName, toolNames } from "../names.ts";
import type { SearchIndex } from "../search/index.ts";
import type { ConfigProblem } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { Binding } from "../../core/sandbox.ts";
import type { Listing, Tool, ToolSource } from "../../core/source.ts";
import type { Shapes } from "./shape-store.ts";
import { grouped } from "../../platform/maps.ts";
import { BUILTINS, KEYWORDS, OWN_GLOBALS, STANDARD_MODULES } from "../reserved.ts";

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

/** The global that a server gets unless another has a better claim: "time" gives "time_mcp". */
export function serverGlobal(name: string): string {
  const written = identifier(name);
  const isTaken = [KEYWORDS, BUILTINS, STANDARD_MODULES, OWN_GLOBALS].some((names) => names.has(written));
  return isTaken || /^__.*__$/.test(written) ? `${written}_mcp` : written;
}

/** A host function may hide a builtin or a module: whoever named it meant that name. */
function functionGlobal(name: string): string {
  const written = pythonName(name);
  return OWN_GLOBALS.has(written) ? `${written}_` : written;
}

/**
 * The Python globals for `sources`. Where several want one global, an exact name gets it; among
 * aliases none does, so that a script never reaches the wrong server.
 */
export function bindingsOf(sources: readonly ToolSource[]): Binding[] {
  const claims = sources.flatMap(claimsOf);
  const rivals = grouped(claims.map((claim) => [claim.global, claim]));

  const bindings: Binding[] = [];
  const withoutGlobal = new Set<string>();
  for (const claim of claims) {
    const all = rivals.get(claim.global) ?? [];
    const winner = all.length === 1 ? claim : all.find((one) => one.global === (one.tool ?? one.server));
    if (claim === winner) bindings.push(claim);
    else if (!withoutGlobal.has(claim.server)) {
      withoutGlobal.add(claim.server);
      bindings.push({ server: claim.server, ...(claim.proxy && { proxy: true }) });
    }
  }
  return bindings;
}

function claimsOf(source: ToolSource): Binding[] {
  const server = source.name;
  if (source.exposure === "functions") {
    const tools = source.listing()?.tools ?? [];
    return tools.map(({ name }) => ({ global: functionGlobal(name), server, tool: name }));
  }
  return [{ global: serverGlobal(server), server, ...(source.toolAt && { proxy: true }) }];
}
