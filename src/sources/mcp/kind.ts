import { settingsOf, targetOf } from "../../core/target.ts";
import { forEachCaller } from "../accounts/declaration.ts";
import type { SourceKind } from "../kind.ts";
import { Upstream } from "./upstream.ts";

export const mcpKind: SourceKind = (config) =>
  config.servers.map((entry) => {
    const { name, file, transport, callTimeoutMs, startTimeoutMs, credentials, ...overrides } = entry;
    const builtFrom = { name, file, transport, callTimeoutMs, startTimeoutMs };
    return {
      name,
      builtFrom,
      target: targetOf(settingsOf(transport), transport, config),
      // A new token leaves it the same server.
      identity: [name, transport.type === "stdio" ? [transport.command, transport.args] : transport.url],
      overrides,
      open: (_name, context) => new Upstream(builtFrom, context),
      ...(credentials && forEachCaller(builtFrom)),
    };
  });
