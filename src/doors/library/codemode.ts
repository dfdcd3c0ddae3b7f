import { resolve } from "node:path";
import { configFrom, loadConfig, type LoadOptions } from "../../config/load.ts";
import type { WrittenSettings } from "../../config/settings/layer.ts";
import { watchConfig } from "../../config/watch.ts";
import type { Config } from "../../core/config.ts";
import { Gateway, type GatewayOptions } from "../../gateway/gateway.ts";
import { openTracer } from "../../gateway/tracing/tracer.ts";
import type { Address } from "../http/address.ts";
import type { HttpServer } from "../http/server.ts";
import type { InProcessServer } from "../../sources/mcp/in-process.ts";
import type { Asked, AskOptions } from "./ask.ts";
import { splitTools, type ToolOptions } from "./tools.ts";
import type { PythonSandbox } from "./python-sandbox.ts";
import { Runner, type RunnerOptions } from "./runner.ts";
import type { ToolInfo } from "./tool-list.ts";

export interface CodeModeOptions
  extends
    RunnerOptions,
    ToolOptions,
    Pick<GatewayOptions, "spares" | "lazy" | "keepVariables">,
    Partial<Pick<LoadOptions, "cwd" | "from" | "profile" | "strictTrust">> {
  /** Config files, or the content of one. Left out, they are found as the CLI finds them. */
  config?: string | string[] | object;
  /** Settings that win over the config's. */
  settings?: WrittenSettings;
  /** MCP server objects of either SDK line, by name. They run in this process. */
  servers?: Record<string, InProcessServer>;
  /** Adds the servers to this sandbox, whose variables and settings stay. The config's policy still applies. */
  sandbox?: PythonSandbox;
  /** Follow edits to the config files. */
  watch?: boolean;
  /** Hears the gateway's own messages, such as a config entry that did not load. */
  gatewayLog?: GatewayOptions["log"];
}

/** Your MCP servers as Python objects in a sandbox. */
export class CodeMode extends Runner {
  readonly #opening: ReturnType<typeof open>;
  readonly #httpServers: Promise<HttpServer>[] = [];

  constructor(options: CodeModeOptions = {}) {
    const opening = open(options);
    super(
      opening.then(({ gateway }) => gateway),
      { ...options.sandbox?.handlers, ...options },
    );
    this.#opening = opening;
  }

  /** The tools that scripts can call, or those that match `query`. Starts every server, and says which failed. */
  async tools(query?: string): Promise<{ tools: ToolInfo[]; problems: string[] }> {
    const { listTools } = await import("./tool-list.ts");
    return listTools(await this.gateway, query);
  }

  /** Has the `llm` write a script for `task`, and runs it. Without `yes`, the `ask` handler is asked before a write. */
  async ask(task: string, options: AskOptions = {}): Promise<Asked> {
    const { ask } = await import("./ask.ts");
    return ask(await this.gateway, task, { ...this.handlers, ...options });
  }

  /** Serves `execute_code` on standard input and output, until the host hangs up or `signal` aborts. */
  async serveStdio(signal?: AbortSignal): Promise<void> {
    const gateway = await this.gateway;
    const { serveOverStdio } = await import("../mcp/stdio.ts");
    await serveOverStdio(gateway, signal);
  }

  /** Serves `execute_code` over Streamable HTTP, to the callers in the `http` settings. Resolves once it listens. */
  serveHttp(address: Address): Promise<HttpServer> {
    // A host that shows apps can come at any time, and must not restart a server that others are using.
    const prepared = this.gateway.then((gateway) => {
      gateway.showApps();
      return gateway;
    });
    const serving = Promise.all([prepared, import("../http/server.ts")]).then(
      ([gateway, { serveOverHttp }]) => serveOverHttp(gateway, address),
    );
    this.#httpServers.push(serving);
    return serving;
  }

  /** Drains HTTP. Then ends the upstreams, and the sandboxes unless they are a `sandbox` that was passed in. */
  override async close(): Promise<void> {
    await Promise.allSettled(this.#httpServers.map(async (server) => (await server).close()));
    await (await this.#opening.catch(() => undefined))?.close();
  }
}

async function open(options: CodeModeOptions): Promise<{ gateway: Gateway; close(): Promise<void> }> {
  const { config: given, sandbox, servers, gatewayLog: log, spares, lazy, keepVariables } = options;
  const { functions, entrypoints } = splitTools(options.tools);
  const isContent = typeof given === "object" && !Array.isArray(given);
  const cwd = resolve(options.cwd ?? ".");
  const search: LoadOptions = {
    ...options,
    cwd,
    files: isContent || given === undefined ? undefined : [given].flat().map((file) => resolve(cwd, file)),
    overrides: { ...options.settings, tools: { ...options.settings?.tools, ...entrypoints } },
  };
  const config = isContent ? await configFrom(given, cwd, search.overrides) : await loadConfig(search);
  const own = { functions, proxies: options.proxyTools, servers };

  const gateway = sandbox
    ? await sandbox.gateway
    : new Gateway(config, { log, spares, lazy, keepVariables, given: own, tracer: await openTracer(log) });
  const attachment = sandbox && gateway.attach({ ...own, config });
  const reconfigure = (next: Config): void =>
    attachment ? attachment.update(next) : gateway.configure(next);
  const unwatch = options.watch && !isContent ? watchConfig(search, config, reconfigure) : undefined;
  return {
    gateway,
    close() {
      unwatch?.();
      return attachment ? attachment.detach() : gateway.close();
    },
  };
}
