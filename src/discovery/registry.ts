import { isDeepStrictEqual } from "node:util";
import type { ConfigProblem } from "../core/config.ts";
import { CodemodeError } from "../core/errors.ts";
import type { Json, JsonObject } from "../core/json.ts";
import type { Log } from "../core/log.ts";
import type { Binding, Service } from "../core/sandbox.ts";
import type { Tool, ToolResult, ToolSource } from "../core/source.ts";
import { examine, refusalText, validatorOf, workingCall } from "./arguments.ts";
import type { Bound } from "./bind.ts";
import { Directory, matchesIn, type ToolFilter, toolsOf } from "./directory.ts";
import { catalogService } from "./service.ts";
import { ShapeStore } from "./shape-store.ts";
import { nameError, WrongNames } from "./wrong-names.ts";

/** The tools of all sources: finds them by name, checks their arguments and remembers what they return. */
export class Registry {
  sources: ToolSource[] = [];
  directory = new Directory([], []);
  readonly #shapes: ShapeStore;
  #bindings: Binding[] = [];
  #latestBindings: Binding[] = [];

  constructor({ log }: { log: Log }) {
    this.#shapes = new ShapeStore(log);
  }

  /** A server that one of `problems` keeps from loading still has a global, whose use raises that message. */
  setSources(sources: ToolSource[], problems: ConfigProblem[]): void {
    this.sources = sources;
    this.directory = new Directory(sources, problems);
  }

  /** The same array until the globals change. */
  get bindings(): Binding[] {
    const latest = this.directory.bindings;
    const isSame = latest === this.#latestBindings || isDeepStrictEqual(latest, this.#bindings);
    if (!isSame) this.#bindings = latest;
    this.#latestBindings = latest;
    return this.#bindings;
  }

  /** Loads the source only where its known listing lacks the tool. `isVisible` limits what an error suggests. */
  resolve(
    server: string,
    written: string,
    exact: boolean,
    isVisible: ToolFilter = () => true,
  ): Tool | Promise<Tool> {
    const source = this.#source(server);
    const known = matchesIn(source.listing(), written, exact);
    if (known.length === 1) return known[0]!;
    if (source.toolAt) return source.toolAt(written);
    return source.load().then(async (listing) => {
      const live = matchesIn(listing, written, exact);
      if (live.length === 1) return live[0]!;
      throw nameError(await new WrongNames(this.directory, isVisible).tool(source, written, live));
    });
  }

  sourceOf(tool: Tool): ToolSource {
    return this.#source(tool.server);
  }

  /** The Python expression for a tool: "github.list_issues". */
  calleeOf(tool: Tool): string {
    return this.directory.calleeOf(tool);
  }

  /** The arguments to send. A schema from the cache may be out of date, so only a live one refuses them. */
  prepare(tool: Tool, args: Json[], kwargs: JsonObject): JsonObject | Promise<JsonObject> {
    const bound = examine(tool, args, kwargs);
    if (bound.problems.length === 0) return bound.args;
    const source = this.sourceOf(tool);
    if (!source.listing()?.cached) return this.#accept(tool, bound);
    return source.load().then((listing) => {
      const [live] = matchesIn(listing, tool.name, true);
      if (!live)
        throw new CodemodeError("name", `The server no longer has ${this.calleeOf(tool)}. Search again.`);
      return this.#accept(live, examine(live, args, kwargs));
    });
  }

  /** Starts the servers that a script names, so that they come up together, and while its sandbox does. */
  anticipate(code: string, isVisible: ToolFilter): void {
    const idle = this.directory.servers.filter((source) => source.status().state === "idle");
    if (idle.length === 0) return;
    const owners = new Set(code.match(/(?<![\w.])\w+(?=\.\w+\()/g));
    for (const source of idle) {
      const isNamed = owners.has(this.directory.serverText(source.name));
      if (isNamed && toolsOf(source, isVisible).length > 0) source.load().catch(() => {});
    }
  }

  /** Loads Ajv ahead of the first call, for a caller that is waiting on something else anyway. */
  warm(): void {
    validatorOf({ inputSchema: { type: "object", required: ["a"], properties: { a: { type: "string" } } } });
  }

  learn(tool: Tool, result: ToolResult): void {
    this.#shapes.learn(tool, result);
  }

  /** What a script gets from the tool: as declared, else as seen so far. */
  resultSchema(tool: Tool): JsonObject | undefined {
    return this.#shapes.resultSchema(tool);
  }

  service(isVisible: ToolFilter): Service {
    return catalogService(() => ({ directory: this.directory, shapes: this.#shapes, isVisible }));
  }

  close(): void {
    this.#shapes.save();
  }

  #source(name: string): ToolSource {
    const source = this.directory.source(name);
    if (!source) throw nameError(new WrongNames(this.directory, () => false).server(name));
    return source;
  }

  #accept(tool: Tool, bound: Bound): JsonObject {
    if (bound.problems.length === 0) return bound.args;
    const callee = this.calleeOf(tool);
    const message = refusalText(callee, tool, bound.problems) + workingCall(callee, tool, bound);
    throw new CodemodeError("validation", message, { server: tool.server, tool: tool.name });
  }
}
