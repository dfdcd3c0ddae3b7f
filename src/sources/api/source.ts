import type { ApiConfig } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import { attempt } from "../../platform/errors.ts";
import type { JsonObject } from "../../platform/json.ts";
import { version } from "../../platform/paths.ts";
import type { CallContext, Listing, SourceStatus, Tool, ToolResult, ToolSource } from "../../core/source.ts";
import { DeliveryError } from "../delivery-error.ts";
import type { UpstreamContext } from "../kind.ts";
import { withDeadline } from "../deadline.ts";
import { CacheFile } from "../cache-files.ts";
import { Failures } from "../mcp/failures.ts";
import { ApiClient } from "./client.ts";
import type { Dialect, Operation } from "./dialect.ts";
import { Reader, type Stamp, unreadable } from "./reader.ts";

const DIALECTS: Record<ApiConfig["kind"], () => Promise<{ dialect: Dialect<unknown> }>> = {
  openapi: () => import("../openapi/dialect.ts"),
  graphql: () => import("../graphql/dialect.ts"),
};

const CACHE_VERSION = 2;

interface Compilation {
  stamps: Stamp[];
  compiled: unknown;
}

/** An HTTP API as a source of tools. */
export class ApiSource implements ToolSource {
  readonly name: string;
  readonly exposure = "object";
  readonly client: ApiClient;
  readonly #api: ApiConfig;
  readonly #context: UpstreamContext;
  readonly #failures: Failures;
  readonly #cache: CacheFile;
  readonly #closing = new AbortController();
  /** By a tool's schema, which its copies share. A call is sent as the listing that it was checked against has it. */
  readonly #operations = new WeakMap<JsonObject, Operation>();
  #status: SourceStatus = { state: "idle" };
  #listing: Listing | undefined;
  #stamps: Stamp[] | undefined;
  #restoring: Promise<void> | undefined;
  #checking: Promise<Listing> | undefined;

  constructor(api: ApiConfig, context: UpstreamContext) {
    this.name = api.name;
    this.client = new ApiClient(api, context);
    this.#api = api;
    this.#context = context;
    this.#failures = new Failures(api.name, context);
    this.#cache = new CacheFile("apis", cacheKeyOf(api), context.log);
  }

  status(): SourceStatus {
    return this.#status;
  }

  listing(): Listing | undefined {
    return this.#listing;
  }

  async load({ background = false, refresh = false } = {}): Promise<Listing> {
    await (this.#restoring ??= this.#restore());
    if (this.#listing && (background || (!refresh && this.#status.state === "ready"))) return this.#listing;
    return (this.#checking ??= this.#check().finally(() => (this.#checking = undefined)));
  }

  async call(tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult> {
    const operation = this.#operations.get(tool.inputSchema)!;
    const { callTimeoutMs } = this.#api;
    const isRead = tool.effect === "read";
    try {
      if (callTimeoutMs === undefined) return await operation.call(args, context, isRead);
      return await withDeadline(callTimeoutMs, 'the "timeout" in its entry', (late) =>
        operation.call(args, { ...context, signal: AbortSignal.any([context.signal, late]) }, isRead),
      );
    } catch (error) {
      if (!(error instanceof DeliveryError)) throw error;
      const { mayHaveRun } = error.fault;
      const advice = mayHaveRun && !isRead ? "The write may have taken effect, and was not sent again." : "";
      throw this.#failures.of(error, { mayHaveRun, advice });
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new CodemodeError("cancelled", `The API "${this.name}" was closed.`));
  }

  async #dialect(): Promise<Dialect<unknown>> {
    return (await DIALECTS[this.#api.kind]()).dialect;
  }

  /** A cache that cannot be used is compiled again, which also tells what is wrong. */
  async #restore(): Promise<void> {
    const cached: Compilation | undefined = attempt(() => JSON.parse(this.#cache.read("latin1")));
    if (!Array.isArray(cached?.stamps)) return;
    const files = cached.stamps.filter((stamp) => !stamp.isRemote);
    if (!(await this.#reader(this.#closing.signal).isUnchanged(files))) return;
    await this.#adopt(cached, files.length < cached.stamps.length).catch(() => {});
  }

  async #check(): Promise<Listing> {
    const sinceMs = performance.now();
    const limitMs = this.#context.config().settings.startTimeout * 1000;
    if (this.#status.state !== "ready") this.#status = { state: "starting" };
    try {
      await withDeadline(limitMs, 'the "startTimeout" setting', (late) =>
        this.#update(this.#reader(AbortSignal.any([late, this.#closing.signal]))),
      );
    } catch (error) {
      const failure = this.#failures.of(unreadable(error), { mayHaveRun: false });
      if (!this.#listing) {
        this.#status = { state: "failed", reason: failure.message };
        this.#context.onChange();
        throw failure;
      }
      if (!this.#closing.signal.aborted)
        this.#context.log("warning", `${failure.message} The last one that was read stays in use.`);
    }
    if (this.#status.state !== "ready")
      this.#status = { state: "ready", startMs: performance.now() - sinceMs };
    if (this.#listing!.cached) this.#listing = { ...this.#listing!, cached: false };
    return this.#listing!;
  }

  async #update(reader: Reader): Promise<void> {
    if (this.#stamps && (await reader.isUnchanged(this.#stamps))) return;
    const compiled = await (await this.#dialect()).compile(reader, this.#api);
    await this.#adopt({ stamps: reader.stamps, compiled }, false);
    if (reader.isPartial) this.#stamps = undefined;
    else this.#cache.write(asciiJson({ stamps: reader.stamps, compiled }));
  }

  async #adopt({ stamps, compiled }: Compilation, cached: boolean): Promise<void> {
    const offer = await (await this.#dialect()).offer(compiled, this.#api, this.client);
    const { operations, instructions, oauth } = offer;
    for (const operation of operations) this.#operations.set(operation.tool.inputSchema, operation);
    if (oauth) this.client.adoptLoginPages(oauth);
    const refused = new Map(
      Object.entries(offer.refused).map(([name, why]) => [
        name,
        this.#failures.mask(`${this.name}.${name} cannot be called: ${why.replace(/\.$/, "")}.`),
      ]),
    );
    this.#listing = { tools: operations.map(({ tool }) => tool), prompts: [], instructions, refused, cached };
    this.#stamps = stamps;
    this.#context.onChange();
  }

  #reader(signal: AbortSignal): Reader {
    const { settings } = this.#context.config();
    return new Reader(this.#api, this.client, settings, { signal, endsInMs: () => 10_000 });
  }
}

/** Credentials are part of the key, since a server may describe itself differently to each account. */
function cacheKeyOf({ name, kind, description, transport, security, account }: ApiConfig): unknown {
  const whose = account ? [transport.url, account.id] : transport;
  return [version, CACHE_VERSION, name, kind, description, whose, Object.keys(security)];
}

/** Plain ASCII takes half the memory as a string, and is quicker to read. */
function asciiJson(compilation: Compilation): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(compilation).replaceAll(/[^ -~]/g, escape);
}
