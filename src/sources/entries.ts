import { readFileSync } from "node:fs";
import { entriesOf, type Entry } from "../core/caller-values.ts";
import type { ApiConfig, Config, ServerConfig } from "../core/config.ts";
import type { ToolSource } from "../core/source.ts";
import { settingsOf, targetOf } from "../core/target.ts";
import { sha256 } from "../platform/digest.ts";
import { attempt } from "../platform/errors.ts";
import type { ServerHealth } from "./accounts/account-health.ts";
import { LastUse, withHealth } from "./health/last-use.ts";
import type { Declaration, SourceContext, SourceKind } from "./kind.ts";
import { upstream } from "./mcp/source.ts";

type OfKind = Pick<Declaration, "target" | "identity" | "open">;

/** The config's MCP servers and APIs. */
export const entryKind: SourceKind = (config) =>
  entriesOf(config).map((entry) => declarationOf(entry, config));

function declarationOf({ credentials, ...entry }: Entry, config: Config): Declaration {
  // An edit to the overrides keeps the source open.
  const {
    includeTools,
    excludeTools,
    parallel,
    readOnly,
    repeatable,
    volatile,
    errorPatterns,
    profile,
    ...own
  } = entry;
  // The gateway keeps this declaration for as long as the entry stays the same, so all its callers share one record.
  let server: ServerHealth | undefined;
  const open: Declaration["open"] = (name, context) => {
    const shared = (server ??= {
      last: new LastUse({ ...context, caller: undefined }, [name, own.transport]),
      processes: new Map(),
    });
    return lazySource(
      name,
      async () => (await import("./accounts/source.ts")).callerSource(own, context, shared),
      true,
    );
  };
  return {
    name: own.name,
    builtFrom: own,
    overrides: {
      includeTools,
      excludeTools,
      parallel,
      readOnly,
      repeatable,
      volatile,
      errorPatterns,
      profile,
    },
    ...("kind" in own ? ofApi(own, config) : ofServer(own, config)),
    ...(credentials && { isPerCaller: true, open }),
  };
}

function ofServer(server: ServerConfig, config: Config): OfKind {
  const { name, transport } = server;
  return {
    target: () => targetOf(settingsOf(transport), transport, config),
    // A new token leaves it the same server.
    identity: [name, transport.type === "stdio" ? [transport.command, transport.args] : transport.url],
    open: (_name, context) => withHealth(context, (own) => upstream(server, own), [name, transport]),
  };
}

function ofApi(api: ApiConfig, config: Config): OfKind {
  const { name, transport, security, description, baseUrl, stamp } = api;
  // Without a `baseUrl`, an edit to the description can change where calls go.
  const content = (): string | undefined =>
    baseUrl || !stamp ? undefined : attempt(() => sha256(readFileSync(new URL(description!))));
  const entry = [transport, security, description, baseUrl ?? stamp];
  const openApi = (context: SourceContext): ToolSource =>
    lazySource(name, async () => (await import("./api/source.ts")).apiSource(api, context));
  return {
    target: () => targetOf({ ...settingsOf(transport), description: content() }, entry, config),
    identity: [name, transport.url],
    open: (_name, context) => withHealth(context, openApi, [name, transport, security]),
  };
}

/** A source whose code is imported when it is first loaded, so that a gateway without one pays nothing for it. */
function lazySource(name: string, open: () => Promise<ToolSource>, isPersonal = false): ToolSource {
  let source: ToolSource | undefined;
  let opening: Promise<ToolSource> | undefined;
  const opened = (): Promise<ToolSource> => (opening ??= open().then((made) => (source = made)));
  return {
    name,
    exposure: "object",
    isQuickToList: !isPersonal,
    status: () => source?.status() ?? { state: opening ? "starting" : "idle" },
    listing: () => source?.listing(),
    load: async (options) => (await opened()).load(options),
    call: async (tool, args, context) => (source ?? (await opened())).call(tool, args, context),
    probe: async (options) => (await opened()).probe!(options),
    ...(isPersonal && {
      lastUses: async () => (await opened()).lastUses!(),
      storedFailure: async () => (await opened()).storedFailure!(),
      accountPage: async () => (await opened()).accountPage!(),
      getPrompt: async (prompt, args) => (await opened()).getPrompt!(prompt, args),
      resources: {
        list: async () => (await opened()).resources!.list(),
        read: async (uri) => (await opened()).resources!.read(uri),
      },
      rootsChanged: () => source?.rootsChanged?.(),
    }),
    close: async () => (await opening)?.close(),
  };
}
