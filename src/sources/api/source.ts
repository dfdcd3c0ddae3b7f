import type { ApiConfig } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import { attempt, messageOf } from "../../platform/errors.ts";
import type { JsonObject } from "../../platform/json.ts";
import { version } from "../../platform/paths.ts";
import { unicodeEscapes } from "../../platform/text.ts";
import type { Listing, SourceStatus, ToolSource } from "../../core/source.ts";
import { DeliveryError, notRun } from "../delivery-error.ts";
import type { UpstreamContext } from "../kind.ts";
import { withDeadline } from "../deadline.ts";
import { CacheFile } from "../cache-files.ts";
import { Failures } from "../mcp/failures.ts";
import { ApiClient } from "./client.ts";
import { beginUse, causeForAll, stateByError } from "../health/uses.ts";
import type { Operation } from "./dialect.ts";
import { Reader, type Stamp } from "./reader.ts";
import { CallWatcher } from "./watcher.ts";

/** Each turns a description into plain data, which is cached. It must hold no credential. */
const COMPILERS = {
  openapi: () => import("../openapi/compile.ts"),
  graphql: () => import("../graphql/compile.ts"),
};
/** Each makes tools of that data. */
const DIALECTS = {
  openapi: () => import("../openapi/dialect.ts"),
  graphql: () => import("../graphql/dialect.ts"),
};

const CACHE_VERSION = 4;

interface Compilation {
  stamps: Stamp[];
  compiled: unknown;
}

export type ApiSource = ToolSource & { client: ApiClient };

/** An HTTP API as a source of tools. */
export function apiSource(api: ApiConfig, context: UpstreamContext): ApiSource {
  const { name } = api;
  const client = new ApiClient(api, context);
  const failures = new Failures(name, context);
  const cache = new CacheFile("apis", cacheKeyOf(api), context.log, context.caller);
  const closing = new AbortController();
  const watcher = new CallWatcher(client, failures, () => description, closing.signal);
  /** By a tool's schema, which its copies share. A call is sent as the listing that it was checked against has it. */
  const bySchema = new WeakMap<JsonObject, Operation>();
  let status: SourceStatus = { state: "idle" };
  let listing: Listing | undefined;
  let description: unknown;
  let knownStamps: Stamp[] | undefined;
  let restoring: Promise<void> | undefined;
  let checking: Promise<Listing> | undefined;

  /** A cache that cannot be used is compiled again, which also tells what is wrong. */
  async function restore(): Promise<void> {
    const cached: Compilation | undefined = attempt(() => JSON.parse(cache.read("latin1")));
    if (!Array.isArray(cached?.stamps)) return;
    const files = cached.stamps.filter((stamp) => !stamp.isRemote);
    if (!(await new Reader(client, closing.signal).isUnchanged(files))) return;
    await adopt(cached, files.length < cached.stamps.length).catch(() => {});
  }

  async function check(): Promise<Listing> {
    const sinceMs = performance.now();
    const endUse = beginUse(context, "start");
    if (status.state !== "ready") status = { state: "starting" };
    try {
      await withinStartTimeout(update);
      if (listing!.notices) listing = { ...listing!, notices: undefined };
    } catch (error) {
      const unusable = notRun(`has a description that cannot be used: ${messageOf(error)}`, error);
      const failure = failures.of(error instanceof DeliveryError ? error : unusable, { mayHaveRun: false });
      if (!listing) {
        status = { state: "failed", reason: failure.message };
        const state = stateByError(error) === "refused" ? "refused" : "failed";
        if (!closing.signal.aborted)
          endUse({ ...watcher.worded({ state, reasonForAll: causeForAll(error) }), reason: failure.message });
        context.onChange();
        throw failure;
      }
      const notice = `${failure.message} The last description that was read stays in use.`;
      listing = { ...listing, notices: [notice] };
      if (!closing.signal.aborted) context.log("warning", notice);
    }
    if (status.state !== "ready") status = { state: "ready", startMs: performance.now() - sinceMs };
    endUse({ state: "not contacted" });
    if (listing!.cached) listing = { ...listing!, cached: false };
    return listing!;
  }

  function withinStartTimeout<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const limitMs = context.config().settings.startTimeout * 1000;
    return withDeadline(limitMs, 'the "startTimeout" setting', closing.signal, work);
  }

  async function update(signal: AbortSignal): Promise<void> {
    const reader = new Reader(client, signal);
    if (knownStamps && (await reader.isUnchanged(knownStamps))) return;
    const compiled = await (await COMPILERS[api.kind]()).compile(reader, api);
    await adopt({ stamps: reader.stamps, compiled }, false);
    if (reader.isPartial) knownStamps = undefined;
    else cache.write(asciiJson({ stamps: reader.stamps, compiled }));
  }

  async function adopt({ stamps, compiled }: Compilation, cached: boolean): Promise<void> {
    const offer = await (await DIALECTS[api.kind]()).offer(compiled as never, client, api);
    const { operations, instructions } = offer;
    for (const operation of operations) bySchema.set(operation.tool.inputSchema, operation);
    const refused = new Map<string, string>();
    for (const [tool, why] of Object.entries(offer.refused))
      refused.set(tool, failures.mask(`${name}.${tool} cannot be called: ${why.replace(/\.$/, "")}.`));
    listing = { tools: operations.map(({ tool }) => tool), prompts: [], instructions, refused, cached };
    knownStamps = stamps;
    description = compiled;
    context.onChange();
  }

  const load: ToolSource["load"] = async ({ background = false, refresh = false } = {}) => {
    await (restoring ??= restore());
    if (listing && (background || (!refresh && status.state === "ready"))) return listing;
    return (checking ??= check().finally(() => (checking = undefined)));
  };

  return {
    name,
    exposure: "object",
    client,
    status: () => status,
    listing: () => listing,
    load,
    async probe() {
      await load();
      const { probe } = await import("./probe.ts");
      const endUse = beginUse(context, "check");
      const trying = withinStartTimeout((signal) => probe(client, api, description, signal));
      return endUse(await trying.then(watcher.worded, watcher.outcomeOf));
    },
    async call(tool, args, call) {
      const isRead = tool.effect === "read";
      try {
        return await watcher.call(call, (watched) =>
          withDeadline(api.callTimeoutMs, 'the "timeout" in its entry', call.signal, (signal) =>
            bySchema.get(tool.inputSchema)!.call(args, { ...watched, signal }, isRead),
          ),
        );
      } catch (error) {
        if (!(error instanceof DeliveryError)) throw error;
        const { mayHaveRun } = error.fault;
        const advice =
          mayHaveRun && !isRead ? "The write may have taken effect, and was not sent again." : "";
        throw failures.of(error, { mayHaveRun, advice });
      }
    },
    close: async () => closing.abort(new CodemodeError("cancelled", `The API "${name}" was closed.`)),
  };
}

/** Credentials are part of the key, since a server may describe itself differently to each account. */
function cacheKeyOf({ name, kind, description, transport, security, account }: ApiConfig): unknown {
  const whose = account ? [transport.url, account.id] : transport;
  return [version, CACHE_VERSION, name, kind, description, whose, Object.keys(security)];
}

/** Plain ASCII takes half the memory as a string, and is quicker to read. */
function asciiJson(compilation: Compilation): string {
  return JSON.stringify(compilation).replaceAll(/[^ -~]/g, unicodeEscapes);
}
