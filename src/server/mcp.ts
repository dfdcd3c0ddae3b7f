import {
  type jsonSchemaValidator,
  ProtocolError,
  ProtocolErrorCode,
  Server,
} from "@modelcontextprotocol/server";
import { version } from "../core/paths.ts";
import type { Caller } from "../execution/caller.ts";
import type { Gateway } from "../gateway.ts";
import { executeCode, type Host, hostOf } from "./execute.ts";
import { getPrompt, listPrompts } from "./prompts.ts";
import { askForRoots } from "./roots.ts";
import { TOOL_NAME, toolDefinition } from "./tool.ts";

/** Answers to elicitations go on to the upstream that asked, which checks them. The SDK need not build an Ajv. */
const UNCHECKED: jsonSchemaValidator = {
  getValidator: () => (input) => ({ valid: true, data: input as never, errorMessage: undefined }),
};

export interface ServerOptions {
  era: Host["era"];
  /** Whether this host has the gateway to itself, for as long as it lives. Its roots then go to the upstreams. */
  isSoleHost: boolean;
}

/** The MCP face of the gateway for one caller, on any transport. */
export function createServer(gateway: Gateway, caller: Caller, { era, isSoleHost }: ServerOptions): Server {
  const lists = isSoleHost ? { listChanged: true } : {};
  const server = new Server(
    { name: "codemode", version },
    { capabilities: { tools: lists, prompts: lists, logging: {} }, jsonSchemaValidator: UNCHECKED },
  );
  const rootsRound = isSoleHost ? askForRoots(server, gateway) : undefined;

  server.setRequestHandler("tools/list", async () => {
    await gateway.localToolsListed();
    return { tools: [toolDefinition(gateway, caller)] };
  });
  server.setRequestHandler("tools/call", ({ params }, context) => {
    if (params.name !== TOOL_NAME) {
      const message = `There is no tool ${params.name}. Call it from Python, through ${TOOL_NAME}.`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    }
    const host = hostOf(era, server.getClientCapabilities(), context);
    return rootsRound?.(host, context) ?? executeCode(caller, params.arguments, host, context);
  });
  server.setRequestHandler("prompts/list", async () => ({ prompts: await listPrompts(gateway.sources) }));
  server.setRequestHandler("prompts/get", ({ params }) =>
    getPrompt(gateway.sources, params.name, params.arguments),
  );
  return server;
}
