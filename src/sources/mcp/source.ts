import { isFor } from "../../core/apps.ts";
import type { HttpTransport, ServerConfig } from "../../core/config.ts";
import type { Use } from "../../core/health.ts";
import { CodemodeError } from "../../core/errors.ts";
import { MB } from "../../core/limits.ts";
import { allToolsOf, type Listing, type Tool, type ToolResult, type ToolSource } from "../../core/source.ts";
import { jsonIn, stringifyJson } from "../../platform/json.ts";
import { ownSchema } from "../../validation/own-schemas.ts";
import { CacheFile } from "../cache-files.ts";
import { withDeadline } from "../deadline.ts";
import { inheritedEnvironment } from "../environment.ts";
import type { UpstreamContext } from "../kind.ts";
import { beginUse } from "../health/uses.ts";
import { sendCall } from "./call.ts";
import type { Connection, Offer } from "./connection.ts";
import { Link, type Server } from "./link.ts";
import { listingOf } from "./listing.ts";
import { openStdio } from "./stdio/wire.ts";
import type { OpenWire } from "./wire.ts";

const CACHE_VERSION = 1;
const RISK = { read: 0, write: 1, destructive: 2 };

/** A configured MCP server. Nothing is started before its first use. */
export function upstream(config: ServerConfig, context: UpstreamContext): ToolSource {
  const { name, file, transport, account } = config;
  const server: Server = {
    ...config,
    isRemote: transport.type !== "stdio",
    isPersonal: account !== undefined,
    routes: () => routesTo(config, context),
  };
  if (transport.type !== "stdio") server.needsKey = () => refusesWithoutKey(config, transport, context);
  // What a server offers to one caller is not written where another's source could read it.
  const cache = account ? undefined : new CacheFile("listings", { name, file, transport }, context.log);
  return mcpSource(server, context, cache);
}

/** Whether a remote server refuses to start and list its tools when it is sent no credentials. */
async function refusesWithoutKey(
  { name, startTimeoutMs }: ServerConfig,
  { type, url }: HttpTransport,
  { config }: UpstreamContext,
): Promise<boolean> {
  const transport = {
    type,
    url: Object.assign(new URL(url), { username: "", password: "" }).href,
    headers: {},
  };
  const account = { id: "", logins: { read: () => ({}), update: async () => {} }, advice: "" };
  let last: Use | undefined;
  const quiet = { config, log() {}, roots: async () => [], onChange() {}, onUse: (use: Use) => (last = use) };
  const keyless = upstream({ name, startTimeoutMs, transport, account }, quiet);
  await keyless.load().catch(() => {});
  await keyless.close();
  return last?.state === "refused";
}

async function routesTo(config: ServerConfig, context: UpstreamContext): Promise<OpenWire[]> {
  const { transport } = config;
  const maxBytes = (): number => context.config().settings.maxResultSize * MB;
  const rules = { maxBytes, env: inheritedEnvironment(context.config().settings) };
  if (transport.type === "stdio") return [(events) => openStdio(transport, rules, events)];
  // This import loads the SDK's client, which a gateway with only stdio servers does not need.
  const { openHttp } = await import("./http/wire.ts");
  const types = transport.type === "auto" ? (["http", "sse"] as const) : [transport.type];
  return types.map((type) => openHttp.bind(null, { ...config, transport: { ...transport, type } }, rules));
}

/** An MCP server as a source of tools, however it is reached. Its last offer is kept in `cache`. */
export function mcpSource(server: Server, context: UpstreamContext, cache?: CacheFile): ToolSource {
  const { name } = server;
  const link = new Link(server, context, confirm);
  let known: { offer: Offer; listing: Listing; tools: Map<string, Tool> } | undefined;
  let hasReadCache = false;

  function listing(): Listing | undefined {
    if (cache && !hasReadCache) {
      hasReadCache = true;
      const stored = jsonIn(cache.read());
      const isWhole = stored && ownSchema("stored/offer.json")(stored).length === 0;
      if (isWhole) adopt((stored as unknown as { offer: Offer }).offer, true);
    }
    return known?.listing;
  }

  /** Takes in what the server has listed. An unchanged offer keeps its tool objects, which key other caches. */
  function confirm(offer: Offer): void {
    const before = listing();
    if (known && stringifyJson(offer) === stringifyJson(known.offer)) {
      if (!before?.cached) return;
      known.listing = { ...before, cached: false };
    } else {
      adopt(offer, false);
      const text = stringifyJson({ version: CACHE_VERSION, offer });
      // Masking could change a default that is later sent, so an offer that quotes a secret is not kept.
      cache?.write(link.failures.mask(text) === text ? text : undefined);
    }
    context.onChange();
  }

  function adopt(offer: Offer, cached: boolean): void {
    const listed = { ...listingOf(offer, server, context.log), cached };
    known = { offer, listing: listed, tools: new Map(allToolsOf(listed).map((tool) => [tool.name, tool])) };
  }

  /** Policy may have judged the call by an older listing, so a tool that is gone or riskier now is refused. */
  function current(tool: Tool): Tool {
    const listed = known?.tools.get(tool.name);
    const isWithdrawn = listed && isFor("model", tool) && !isFor("model", listed);
    const now = isWithdrawn ? undefined : listed;
    if (now && RISK[now.effect] <= RISK[(tool.declared ?? tool).effect]) return now;
    const change = now ? `now marks it as a ${now.effect} tool. Call it again` : "no longer offers it";
    const message = `${name}.${tool.name} was not called: the server ${change}.`;
    throw new CodemodeError("upstream", message, { mayHaveRun: false });
  }

  return {
    name,
    exposure: "object",
    status: () => link.status,
    listing,
    async load({ background = false, refresh = false } = {}) {
      if (refresh && link.live) link.refresh();
      await (background ? link.connectInTurn() : link.connect());
      return known!.listing;
    },
    async probe({ testsKey = false } = {}) {
      const checked = await link.check();
      if (!testsKey || checked.state !== "ready" || !server.needsKey) return checked;
      const endUse = beginUse(context, "check");
      return (await server.needsKey()) ? endUse({ state: "ready", hasTestedKey: true }) : checked;
    },
    call(tool, args, call) {
      const send = (connection: Connection): Promise<ToolResult> =>
        withDeadline(server.callTimeoutMs, 'the "timeout" in its entry', call.signal, (signal) =>
          sendCall(connection, current(tool), args, { signal, context: call }),
        );
      return link.deliver(send, tool.effect === "read", call, link.failures.refusal);
    },
    async getPrompt(prompt, args) {
      const params = { name: prompt, arguments: args };
      const { description, messages = [] } = await link.deliver(
        (to) => to.request("prompts/get", params),
        true,
      );
      return { ...(description !== undefined && { description }), messages };
    },
    resources: {
      list: () => link.deliver((to) => to.list("resources/list", "resources"), true),
      read: async (uri) => (await link.deliver((to) => to.request("resources/read", { uri }), true)).contents,
    },
    rootsChanged: () => link.rootsChanged(),
    close: () => link.close(),
  };
}
