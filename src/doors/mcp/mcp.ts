import {
  type GetPromptResult,
  inputRequired,
  type InputRequiredResult,
  inputResponse,
  type jsonSchemaValidator,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerCapabilities,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { stringifyJson } from "../../platform/json.ts";
import { version } from "../../platform/paths.ts";
import { APPS_EXTENSION } from "../../core/apps.ts";
import type { Prompt, Tool, ToolSource } from "../../core/source.ts";
import type { Caller } from "../../runs/callers/caller.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { listPages, readResource } from "./apps/resources.ts";
import { callDirectly, toolsFor } from "./direct.ts";
import { executeCode } from "./execute.ts";
import { type HostLink, hostOf, runOptionsOf, type UsersBrowser } from "./host.ts";
import { instructionsFor } from "./instructions.ts";
import { serveTasks, startTask, TASK_CAPABILITIES } from "./tasks.ts";
import { loadForDescription, TOOL_NAME } from "./tool.ts";
import { exposedTools, loadExposed } from "./exposed.ts";

/** Answers to elicitations go on to the upstream that asked, which checks them. The SDK need not build an Ajv. */
const UNCHECKED: jsonSchemaValidator = {
  getValidator: () => (input) => ({ valid: true, data: input as never, errorMessage: undefined }),
};

/** How long a listing waits for upstreams that have never been seen. Some hosts list only once. */
const FIRST_LISTING_WAIT_MS = 3000;
const ROOTS_TIMEOUT_MS = 5000;

export interface ServerOptions {
  era: HostLink["era"];
  /** Whether this host has the gateway to itself, for as long as it lives. Its roots then go to the upstreams. */
  isSoleHost: boolean;
  /** `false` where the server is made for one request, and that is not the host's first. */
  greets?: boolean;
  /** Is given each list that goes to the host. */
  told?: Told;
  /** Where the questions go that the host cannot ask. */
  browser?: UsersBrowser;
}

export type Told = Partial<ReturnType<typeof offered>> & { showsApps?: boolean };

type RootsRound = (host: HostLink) => InputRequiredResult | undefined;

function sourcesOf({ generation }: Gateway, { name }: Caller): readonly ToolSource[] {
  return generation.of(name).registry.sources;
}

/** The two lists as they are now, as text to compare. */
export function offered(
  gateway: Gateway,
  caller: Caller,
  showsApps = false,
): { tools: string; prompts: string } {
  const tools = stringifyJson(toolsFor(gateway, caller, showsApps));
  return {
    tools,
    prompts: stringifyJson(sourcesOf(gateway, caller).flatMap((source) => source.listing()?.prompts ?? [])),
  };
}

/** The MCP face of the gateway for one caller, on any transport. */
export function createServer(
  gateway: Gateway,
  caller: Caller,
  { era, isSoleHost, greets = true, told, browser }: ServerOptions,
): Server {
  const lists = isSoleHost ? { listChanged: true } : {};
  const mayHaveApps = !!gateway.settings.expose?.length;
  const capabilities: ServerCapabilities = {
    tools: lists,
    prompts: lists,
    logging: {},
    ...TASK_CAPABILITIES[era],
  };
  if (mayHaveApps) {
    capabilities.resources = {};
    capabilities.extensions = { ...capabilities.extensions, [APPS_EXTENSION]: {} };
  }
  const server = new Server(
    { name: "codemode", version },
    {
      capabilities,
      instructions: greets ? instructionsFor(caller) : undefined,
      jsonSchemaValidator: UNCHECKED,
    },
  );
  const rootsRound = isSoleHost ? askForRoots(server, gateway) : undefined;

  server.setRequestHandler("tools/list", async (_request, context) => {
    const { showsApps } = hostOf(era, server, context);
    await Promise.all([loadExposed(gateway, caller, showsApps), loadForDescription(gateway, caller)]);
    const tools = toolsFor(gateway, caller, showsApps);
    if (told) Object.assign(told, { showsApps, tools: stringifyJson(tools) });
    return { tools };
  });
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const host = hostOf(era, server, context, browser);
    const options = runOptionsOf(params.name, host);
    const wantsTask = era === "legacy" && params.task;
    if (params.name === TOOL_NAME) {
      // A host that has cached the tools may list them only after its scripts have given a server state.
      if (host.showsApps) gateway.showApps();
      if (wantsTask) return startTask(caller, params.arguments, options);
      return rootsRound?.(host) ?? executeCode(caller, params.arguments, options, host);
    }
    if (wantsTask) {
      const message = `${params.name} does not run as a task. Call it without one.`;
      throw new ProtocolError(ProtocolErrorCode.MethodNotFound, message);
    }
    await loadExposed(gateway, caller, host.showsApps);
    return rootsRound?.(host) ?? callDirectly(params, gateway, caller, options, host);
  });
  if (mayHaveApps) servePages(server, gateway, caller, era);
  serveTasks(server, caller, era, browser);
  server.setRequestHandler("prompts/list", async () => {
    const prompts = await listPrompts(sourcesOf(gateway, caller));
    if (told) told.prompts = offered(gateway, caller).prompts;
    return { prompts };
  });
  server.setRequestHandler("prompts/get", ({ params }) =>
    getPrompt(sourcesOf(gateway, caller), params.name, params.arguments),
  );
  return server;
}

function servePages(server: Server, gateway: Gateway, caller: Caller, era: HostLink["era"]): void {
  const exposedFor = async (context: ServerContext): Promise<Map<string, Tool>> => {
    await loadExposed(gateway, caller, hostOf(era, server, context).showsApps);
    return exposedTools(gateway, caller);
  };
  server.setRequestHandler("resources/list", async (_request, context) => ({
    resources: await listPages(await exposedFor(context), caller),
  }));
  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [] }));
  server.setRequestHandler("resources/read", async ({ params }, context) =>
    readResource(params.uri, await exposedFor(context), caller),
  );
}

/**
 * Keeps the gateway's roots in step with the host's. A legacy host is asked after its handshake. A modern
 * one can be asked only in reply to a request: that reply comes from the function that this returns.
 */
function askForRoots(server: Server, gateway: Gateway): RootsRound {
  let isKnown = false;
  const refresh = (): void => {
    isKnown = false;
    if (!server.getClientCapabilities()?.roots) return;
    const listed = server.listRoots(undefined, { timeout: ROOTS_TIMEOUT_MS });
    gateway.setRoots(listed.then(({ roots }) => roots).catch(() => []));
  };
  server.oninitialized = refresh;
  server.setNotificationHandler("notifications/roots/list_changed", refresh);

  return ({ era, capabilities, mcpReq }) => {
    if (era === "legacy" || !capabilities?.roots) return undefined;
    const response = inputResponse(mcpReq.inputResponses, "roots");
    if (response.kind === "roots") gateway.setRoots(Promise.resolve(response.roots));
    if (isKnown) return undefined;
    isKnown = true;
    return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
  };
}

/** The upstreams' prompts, each as `<server>.<prompt>`. */
async function listPrompts(sources: readonly ToolSource[]): Promise<Prompt[]> {
  const pending = sources.filter((source) => !source.listing() && source.status().state !== "failed");
  await Promise.race([
    Promise.allSettled(pending.map((source) => source.load())),
    new Promise((resolve) => setTimeout(resolve, FIRST_LISTING_WAIT_MS).unref()),
  ]);
  return sources.flatMap(
    (source) =>
      source.listing()?.prompts.map((each) => ({ ...each, name: `${source.name}.${each.name}` })) ?? [],
  );
}

async function getPrompt(
  sources: readonly ToolSource[],
  name: string,
  args: Record<string, string> = {},
): Promise<GetPromptResult> {
  for (const source of sources.filter((each) => name.startsWith(`${each.name}.`))) {
    const ownName = name.slice(source.name.length + 1);
    const { prompts } = source.listing() ?? (await source.load());
    if (source.getPrompt && prompts.some((prompt) => prompt.name === ownName)) {
      return (await source.getPrompt(ownName, args)) as unknown as GetPromptResult;
    }
  }
  throw new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    `No prompt is named ${name}. List the prompts again.`,
  );
}
