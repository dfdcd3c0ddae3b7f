import {
  type jsonSchemaValidator,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type Tool,
} from "@modelcontextprotocol/server";
import { stringifyJson } from "../../platform/json.ts";
import { version } from "../../platform/paths.ts";
import type { ToolSource } from "../../core/source.ts";
import type { Caller, RunRequest } from "../../runs/callers/caller.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { executeCode } from "./execute.ts";
import { type HostLink, hostOf, runOptionsOf } from "./host.ts";
import { getPrompt, listPrompts } from "./prompts.ts";
import { askForRoots } from "./roots.ts";
import { serveTasks, startTask, TASK_CAPABILITIES } from "./tasks.ts";
import { loadForDescription, TOOL_NAME, toolDefinition } from "./tool.ts";
import { definitionOf, exposedTools, loadExposed, requestFor } from "./exposed.ts";

/** Answers to elicitations go on to the upstream that asked, which checks them. The SDK need not build an Ajv. */
const UNCHECKED: jsonSchemaValidator = {
  getValidator: () => (input) => ({ valid: true, data: input as never, errorMessage: undefined }),
};

export interface ServerOptions {
  era: HostLink["era"];
  /** Whether this host has the gateway to itself, for as long as it lives. Its roots then go to the upstreams. */
  isSoleHost: boolean;
  /** Is given each list that goes to the host. */
  told?: Told;
}

export type Told = Partial<ReturnType<typeof offered>>;

function sourcesOf({ generation }: Gateway, { name }: Caller): readonly ToolSource[] {
  return generation.of(name).registry.sources;
}

function toolsFor(gateway: Gateway, caller: Caller): Tool[] {
  return [toolDefinition(gateway, caller), ...Array.from(exposedTools(gateway, caller), definitionOf)];
}

/** The two lists as they are now, as text to compare. */
export function offered(gateway: Gateway, caller: Caller): { tools: string; prompts: string } {
  const tools = stringifyJson(toolsFor(gateway, caller));
  return {
    tools,
    prompts: stringifyJson(sourcesOf(gateway, caller).flatMap((source) => source.listing()?.prompts ?? [])),
  };
}

/** The MCP face of the gateway for one caller, on any transport. */
export function createServer(
  gateway: Gateway,
  caller: Caller,
  { era, isSoleHost, told }: ServerOptions,
): Server {
  const lists = isSoleHost ? { listChanged: true } : {};
  const server = new Server(
    { name: "codemode", version },
    {
      capabilities: { tools: lists, prompts: lists, logging: {}, ...TASK_CAPABILITIES[era] },
      jsonSchemaValidator: UNCHECKED,
    },
  );
  const rootsRound = isSoleHost ? askForRoots(server, gateway) : undefined;

  server.setRequestHandler("tools/list", async () => {
    await Promise.all([loadForDescription(gateway, caller), loadExposed(gateway, caller)]);
    if (told) told.tools = offered(gateway, caller).tools;
    return { tools: toolsFor(gateway, caller) };
  });
  const directRequest = async (name: string, args: object | undefined): Promise<RunRequest> => {
    await loadExposed(gateway, caller);
    const tool = exposedTools(gateway, caller).get(name);
    if (tool) return requestFor(tool, caller, args);
    const message = `There is no tool ${name}. Call it from Python, through ${TOOL_NAME}.`;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
  };
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const input =
      params.name === TOOL_NAME ? params.arguments : await directRequest(params.name, params.arguments);
    const host = hostOf(era, server, context);
    const options = runOptionsOf(params.name, host);
    if (era === "legacy" && params.task) return startTask(caller, input, options);
    return rootsRound?.(host) ?? executeCode(caller, input, options, host);
  });
  serveTasks(server, caller, era);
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
