import type { Entry } from "../core/caller-values.ts";
import type { ApiConfig, Config, ServerConfig } from "../core/config.ts";
import { settingsOf, targetOf } from "../core/target.ts";
import type { Declaration, SourceKind } from "./kind.ts";
import { lazySource } from "./lazy-source.ts";
import { Upstream } from "./mcp/upstream.ts";

type OfKind = Pick<Declaration, "target" | "identity" | "open">;

/** The config's MCP servers and APIs. */
export const entryKind: SourceKind = (config) =>
  [...config.servers, ...(config.apis ?? [])].map((entry) => declarationOf(entry, config));

function declarationOf({ credentials, ...entry }: Entry, config: Config): Declaration {
  // An edit to the overrides keeps the source open.
  const { includeTools, excludeTools, parallel, readOnly, repeatable, errorPatterns, profile, ...own } =
    entry;
  return {
    name: own.name,
    builtFrom: own,
    overrides: { includeTools, excludeTools, parallel, readOnly, repeatable, errorPatterns, profile },
    ...("kind" in own ? ofApi(own) : ofServer(own, config)),
    ...(credentials && forEachCaller(own)),
  };
}

function ofServer(server: ServerConfig, config: Config): OfKind {
  const { name, transport } = server;
  return {
    target: targetOf(settingsOf(transport), transport, config),
    // A new token leaves it the same server.
    identity: [name, transport.type === "stdio" ? [transport.command, transport.args] : transport.url],
    open: (_name, context) => new Upstream(server, context),
  };
}

function ofApi(api: ApiConfig): OfKind {
  const { name, transport, security, description, baseUrl, stamp } = api;
  // Without a `baseUrl`, an edit to the description can change where calls go.
  const parts = { ...settingsOf(transport), description: baseUrl ? undefined : stamp };
  return {
    target: targetOf(parts, [transport, security, description, baseUrl ?? stamp]),
    identity: [name, transport.url],
    open: (_name, context) =>
      lazySource(name, async () => new (await import("./api/source.ts")).ApiSource(api, context)),
  };
}

function forEachCaller(entry: Entry): Pick<Declaration, "isPerCaller" | "open"> {
  return {
    isPerCaller: true,
    open: (name, context) =>
      lazySource(
        name,
        async () => new (await import("./accounts/source.ts")).CallerSource(entry, context),
        true,
      ),
  };
}
