import { messageOf } from "../../core/errors.ts";
import { isObject, type Json, stringifyJson } from "../../core/json.ts";
import type { EntrypointTool } from "../../core/settings.ts";
import type { Listing, SourceStatus, Tool } from "../../core/source.ts";
import { checkHosts, type Entrypoint, entrypointOf, stampOf } from "./entrypoint.ts";
import type { LocalOptions } from "./options.ts";
import type { Workers } from "./workers.ts";

/** The cause of a refusal may lie outside the file, so it is read again when asked for after this long. */
const RETRY_AFTER_MS = 5000;

/** Entrypoints that one worker can describe, since they share a file and variables. */
interface Group {
  members: [Entrypoint, ...Entrypoint[]];
  reading?: { stamp: string; atMs: number; tools: Tool[]; refused: [name: string, message: string][] };
}

/** Learns each entrypoint's schema from a worker, and again after its file has changed. */
export class Registration {
  readonly entrypoints: Entrypoint[];
  status: SourceStatus = { state: "starting" };
  readonly #server: string;
  readonly #workers: Workers;
  readonly #options: LocalOptions;
  readonly #groups: Group[];
  #listings: { live: Listing; outdated: Listing } | undefined;
  #loading: Promise<Listing> | undefined;

  constructor(
    server: string,
    tools: Record<string, EntrypointTool>,
    workers: Workers,
    options: LocalOptions,
  ) {
    this.#server = server;
    this.#workers = workers;
    this.#options = options;
    this.entrypoints = Object.entries(tools).map(([name, tool]) => entrypointOf(name, tool));
    const groups = new Map<string, Group>();
    for (const entrypoint of this.entrypoints) {
      const key = stringifyJson([entrypoint.file, entrypoint.capabilities.env]);
      if (!groups.get(key)?.members.push(entrypoint)) groups.set(key, { members: [entrypoint] });
    }
    this.#groups = [...groups.values()];
  }

  listing(): Listing | undefined {
    return this.#groups.some(hasChanged) ? this.#listings?.outdated : this.#listings?.live;
  }

  load(): Promise<Listing> {
    this.#loading ??= this.#refresh().finally(() => (this.#loading = undefined));
    return this.#loading;
  }

  async #refresh(): Promise<Listing> {
    const startMs = performance.now();
    const due = this.#groups.filter((group) => hasChanged(group) || isWorthRetrying(group));
    if (due.length === 0 && this.#listings) return this.#listings.live;
    const readings = await Promise.all(due.map((group) => this.#read(group)));
    this.#options.signal.throwIfAborted();
    due.forEach((group, index) => (group.reading = readings[index]));

    const refused = new Map(this.#groups.flatMap(({ reading }) => reading?.refused ?? []));
    const level = this.#options.lazy ? "debug" : "warning";
    for (const [name, message] of refused) {
      if (this.#listings?.live.refused?.get(name) !== message) this.#options.gateway.log(level, message);
    }
    const tools = this.#groups.flatMap(({ reading }) => reading?.tools ?? []);
    const live = { tools, prompts: [], cached: false, ...(refused.size > 0 && { refused }) };
    this.#listings = { live, outdated: { ...live, cached: true } };
    this.status = { state: "ready", startMs: performance.now() - startMs };
    this.#options.onChange();
    return live;
  }

  async #read({ members }: Group): Promise<Group["reading"]> {
    const stamp = stampOf(members[0].file);
    const targets = members.map(({ target }) => target);
    const descriptions = await this.#workers
      .describe(members[0], targets)
      .catch((error: unknown) => members.map(() => ({ refusal: messageOf(error) })));
    const tools: Tool[] = [];
    const refused: [string, string][] = [];
    for (const [index, entrypoint] of members.entries()) {
      try {
        checkHosts(entrypoint);
        tools.push(this.#toolOf(entrypoint, descriptions[index]));
      } catch (error) {
        refused.push([
          entrypoint.name,
          `${this.#server}.${entrypoint.name} was refused: ${messageOf(error)}`,
        ]);
      }
    }
    return { stamp, atMs: performance.now(), tools, refused };
  }

  #toolOf({ name, description: given, capabilities }: Entrypoint, described: Json | undefined): Tool {
    const { description, inputSchema, outputSchema, refusal } = isObject(described) ? described : {};
    if (!isObject(inputSchema)) throw new Error(typeof refusal === "string" ? refusal : "It gave no schema.");
    const { write, net } = capabilities;
    return {
      server: this.#server,
      name,
      description: given ?? (typeof description === "string" ? description : ""),
      inputSchema,
      ...(isObject(outputSchema) && { outputSchema }),
      // What a request does at the other end, nobody has said.
      effect: net === true || net.length > 0 ? "destructive" : write ? "write" : "read",
      parallel: !write,
    };
  }
}

function hasChanged({ members, reading }: Group): boolean {
  return reading?.stamp !== stampOf(members[0].file);
}

function isWorthRetrying({ reading }: Group): boolean {
  return (
    reading !== undefined && reading.refused.length > 0 && performance.now() - reading.atMs > RETRY_AFTER_MS
  );
}
