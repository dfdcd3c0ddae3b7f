import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { JsonObject } from "../../../src/platform/json.ts";
import type { Listing, SourceStatus, Tool, ToolSource } from "../../../src/core/source.ts";
import { Registry } from "../../../src/catalog/discovery/registry.ts";
import { ShapeStore } from "../../../src/catalog/discovery/shape-store.ts";
import { dataFolder } from "../../support/folders.ts";

export type ToolSpec = Partial<Tool> & { name: string };

export const string = { type: "string" };
export const integer = { type: "integer" };

export function object(properties: JsonObject, required: string[] = [], rest: JsonObject = {}): JsonObject {
  return { type: "object", properties, required, ...rest };
}

export function listingOf(server: string, specs: (ToolSpec | string)[], cached = false): Listing {
  const defaults = {
    server,
    description: "",
    inputSchema: object({}),
    effect: "read",
    parallel: true,
  } as const;
  const tools = specs.map((spec) => ({ ...defaults, ...(typeof spec === "string" ? { name: spec } : spec) }));
  return { tools, prompts: [], cached };
}

/** A source that only lists: it knows `known` at first, and `live` once loaded. */
export class ListedSource implements ToolSource {
  readonly name: string;
  exposure: ToolSource["exposure"] = "object";
  toolAt?: ToolSource["toolAt"];
  state: SourceStatus = { state: "idle" };
  known: Listing | undefined;
  live: () => Promise<Listing>;
  loads = 0;

  constructor(name: string, specs: (ToolSpec | string)[] = []) {
    const listing = listingOf(name, specs);
    this.name = name;
    this.known = listing;
    this.live = async () => listing;
  }

  status = () => this.state;
  listing = () => this.known;
  call = () => Promise.reject(new Error("This source only lists."));
  close = async () => {};

  async load() {
    this.loads++;
    return (this.known = await this.live());
  }
}

export function registryOf(...sources: ToolSource[]) {
  const shapes = new ShapeStore(() => {});
  return Object.assign(new Registry(sources, [], shapes), { close: () => shapes.close() });
}

/** Asks a `catalog.*` method as the sandbox would. */
export async function ask(
  registry: Registry,
  method: string,
  params: object,
  isVisible: (tool: Tool) => boolean = () => true,
): Promise<any> {
  const request = { params, body: new Uint8Array(), signal: new AbortController().signal };
  return (await registry.service(isVisible)[`catalog.${method}`]!(request as never))?.result;
}

/** `crm.find`, with this schema. */
export function toolWith(inputSchema: JsonObject) {
  const source = new ListedSource("crm", [{ name: "find", inputSchema }]);
  const registry = registryOf(source);
  const tool = source.known!.tools[0]!;
  return {
    registry,
    tool,
    call: (kwargs: any, ...args: any[]) => registry.prepare(tool, args, kwargs),
    describe: (): Promise<string> => ask(registry, "describe", { name: "crm.find" }),
  };
}

/** Real servers' tools, where the data folder is there. */
export function realSources(): ListedSource[] {
  const folder = join(dataFolder!, "catalogs");
  return readdirSync(folder).map(
    (file) =>
      new ListedSource(file.replace(".json", ""), JSON.parse(readFileSync(join(folder, file), "utf8")).tools),
  );
}
