import type { ServerConfig } from "../../core/config.ts";
import { MB } from "../../core/limits.ts";
import { inheritedEnvironment } from "../environment.ts";
import type { UpstreamContext } from "../kind.ts";
import { CacheFile } from "../cache-files.ts";
import { McpSource } from "./source.ts";
import { openStdio } from "./stdio/wire.ts";
import type { OpenWire, WireRules } from "./wire.ts";

/** A configured MCP server. Nothing is started before its first use. */
export class Upstream extends McpSource {
  constructor(config: ServerConfig, context: UpstreamContext) {
    const { name, file, transport, account } = config;
    const isRemote = transport.type !== "stdio";
    const routes = (): Promise<OpenWire[]> =>
      routesTo(config, {
        maxBytes: () => context.config().settings.maxResultSize * MB,
        env: inheritedEnvironment(context.config().settings),
      });
    // What a server offers to one caller is not written where another's source could read it.
    const cache = account ? undefined : new CacheFile("listings", { name, file, transport }, context.log);
    super({ ...config, isRemote, routes, cache }, context);
  }
}

async function routesTo(config: ServerConfig, rules: WireRules): Promise<OpenWire[]> {
  const { transport } = config;
  if (transport.type === "stdio") return [(events) => openStdio(transport, rules, events)];
  // This import loads the SDK's client, which a gateway with only stdio servers does not need.
  const { openHttp } = await import("./http/wire.ts");
  const types = transport.type === "auto" ? (["http", "sse"] as const) : [transport.type];
  return types.map((type) => openHttp.bind(null, { ...config, transport: { ...transport, type } }, rules));
}
