import { untilAborted } from "../../platform/abort.ts";
import { CodemodeError } from "../../core/errors.ts";
import { type JsonObject, stringifyJson } from "../../platform/json.ts";
import { stampOf } from "../../platform/disk.ts";
import type { EntrypointTool } from "../../core/settings.ts";
import type { CallContext, Listing, SourceStatus, Tool, ToolResult, ToolSource } from "../../core/source.ts";
import { namedSettings, targetOf } from "../../core/target.ts";
import type { SourceContext, SourceKind } from "../kind.ts";
import { type Entrypoint, entrypointOf } from "./entrypoint.ts";
import type { Workers } from "./workers.ts";

/** A refused file is read again after this long even if it is unchanged, since the cause may lie elsewhere. */
const RETRY_AFTER_MS = 5000;

/** Entrypoints that one worker can describe, since they share a file and variables. */
interface Group {
  members: [Entrypoint, ...Entrypoint[]];
  reading?: { stamp: string; atMs: number; tools: Tool[]; refused: [name: string, message: string][] };
}

export const entrypointKind: SourceKind = (config) => {
  const { settings } = config;
  const { tools, memoryLimit, denoPath, packages, autoLoadPackages, pyodideMirror, packageIndex } = settings;
  if (Object.keys(tools).length === 0) return [];
  const builtFrom = [tools, memoryLimit, denoPath, packages, autoLoadPackages, pyodideMirror, packageIndex];
  const open = (name: string, context: SourceContext): ToolSource => new LocalTools(name, tools, context);
  const parts = Object.entries(tools).flatMap(([name, { entrypoint, capabilities }]) => [
    [name, entrypoint],
    ...Object.entries(namedSettings(`${name}.env`, capabilities.env)),
  ]);
  const target = targetOf(Object.fromEntries(parts), tools, config);
  return [{ name: "local", yieldsName: true, builtFrom, target, open }];
};

/** The user's entrypoints. A worker reads each one's schema, and does so again after its file has changed. */
class LocalTools implements ToolSource {
  readonly name: string;
  readonly exposure = "object";
  readonly isQuickToList = true;
  readonly #context: SourceContext;
  readonly #groups: Group[];
  #status: SourceStatus | undefined;
  #workers: Promise<Workers> | undefined;
  #listings: { live: Listing; outdated: Listing } | undefined;
  #loading: Promise<Listing> | undefined;

  constructor(name: string, tools: Record<string, EntrypointTool>, context: SourceContext) {
    this.name = name;
    this.#context = context;
    const groups = new Map<string, Group>();
    for (const entrypoint of Object.entries(tools).map(([name, tool]) => entrypointOf(name, tool))) {
      const key = stringifyJson([entrypoint.file, entrypoint.capabilities.env]);
      if (!groups.get(key)?.members.push(entrypoint)) groups.set(key, { members: [entrypoint] });
    }
    this.#groups = [...groups.values()];
  }

  status(): SourceStatus {
    return this.#status ?? { state: this.#workers ? "starting" : "idle" };
  }

  listing(): Listing | undefined {
    return this.#listings?.[this.#groups.some(hasChanged) ? "outdated" : "live"];
  }

  load(): Promise<Listing> {
    this.#loading ??= this.#refresh().finally(() => (this.#loading = undefined));
    return this.#loading;
  }

  async call(tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult> {
    const entrypoint = this.#groups.flatMap(({ members }) => members).find(({ name }) => name === tool.name);
    if (!entrypoint) throw new CodemodeError("name", `${this.name} no longer has "${tool.name}".`);
    return (await untilAborted(this.#open(), context.signal)).call(entrypoint, tool, args, context);
  }

  /** Calls that are in flight finish. */
  async close(): Promise<void> {
    await (await this.#workers)?.close();
  }

  /** The code that runs workers is loaded when it is first needed. */
  #open(): Promise<Workers> {
    return (this.#workers ??= import("./workers.ts").then(({ Workers }) => new Workers(this.#context)));
  }

  async #refresh(): Promise<Listing> {
    const startMs = performance.now();
    const due = this.#groups.filter((group) => hasChanged(group) || isWorthRetrying(group));
    if (due.length === 0 && this.#listings) return this.#listings.live;
    const readings = await Promise.all(due.map((group) => this.#read(group)));
    this.#context.signal.throwIfAborted();
    due.forEach((group, index) => (group.reading = readings[index]));

    const refused = new Map(this.#groups.flatMap(({ reading }) => reading?.refused ?? []));
    const level = this.#context.lazy ? "debug" : "warning";
    for (const [name, message] of refused) {
      if (this.#listings?.live.refused?.get(name) !== message) this.#context.log(level, message);
    }
    const tools = this.#groups.flatMap(({ reading }) => reading?.tools ?? []);
    const live = { tools, prompts: [], cached: false, ...(refused.size > 0 && { refused }) };
    this.#listings = { live, outdated: { ...live, cached: true } };
    this.#status = { state: "ready", startMs: performance.now() - startMs };
    this.#context.onChange();
    return live;
  }

  async #read({ members }: Group): Promise<Group["reading"]> {
    const stamp = stampOf(members[0].file);
    const [workers, { register }] = await Promise.all([this.#open(), import("./registration.ts")]);
    return { stamp, ...(await register(this.name, members, workers)), atMs: performance.now() };
  }
}

function hasChanged({ members, reading }: Group): boolean {
  return reading?.stamp !== stampOf(members[0].file);
}

function isWorthRetrying({ reading }: Group): boolean {
  return !!reading?.refused.length && performance.now() - reading.atMs > RETRY_AFTER_MS;
}
