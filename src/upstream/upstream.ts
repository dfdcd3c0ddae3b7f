import type { ServerConfig } from "../core/config.ts";
import { MB } from "../core/limits.ts";
import { masker } from "../core/text.ts";
import type { Routes } from "./link.ts";
import { OfferCache } from "./offer-cache.ts";
import type { UpstreamOptions } from "./options.ts";
import { McpSource } from "./source.ts";
import { openStdio } from "./stdio/channel.ts";

export { inProcessUpstream, type InProcessServer } from "./in-process.ts";
export type { UpstreamOptions } from "./options.ts";

/** A configured MCP server. Nothing is started before its first use. */
export class Upstream extends McpSource {
  constructor(config: ServerConfig, options: UpstreamOptions) {
    const entry = { ...config, isRemote: config.transport.type !== "stdio" };
    super(entry, routesTo(config, options), options, new OfferCache(config, options));
  }
}

function routesTo(config: ServerConfig, { settings, secrets }: UpstreamOptions): Routes {
  const { transport } = config;
  const maxBytes = settings.maxResultSize * MB;
  if (transport.type === "stdio") {
    return () => [(events) => openStdio(transport, { maxBytes, mask: masker(secrets) }, events)];
  }
  return async () => {
    // With it comes the SDK's client, which a gateway of stdio servers never loads.
    const { httpRoutes } = await import("./http/channel.ts");
    return httpRoutes({ ...config, transport }, maxBytes);
  };
}
