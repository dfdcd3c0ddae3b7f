import { messageOf } from "../../platform/errors.ts";
import { parseJson, stringifyJson } from "../../platform/json.ts";
import { notRun } from "../delivery-error.ts";
import { withHealth } from "../health/last-use.ts";
import type { OpenWire, Wire, WireEvents } from "./wire.ts";
import type { SourceKind } from "../kind.ts";
import { mcpSource } from "./source.ts";

/** What versions 1 and 2 of the SDK expect of a transport. */
interface ServerTransport {
  start(): Promise<void>;
  send(message: unknown): Promise<void>;
  close(): Promise<void>;
  onmessage?(message: unknown): void;
  onclose?(): void;
}

/** An `McpServer` or `Server` of version 1 or 2 of the SDK. */
export interface InProcessServer {
  connect(transport: ServerTransport): Promise<void>;
}

export interface InProcessGiven {
  servers?: Record<string, InProcessServer>;
}

/** Server objects in the gateway's own process, as upstreams. */
export const inProcessKind: SourceKind<InProcessGiven> = (_config, given) =>
  given
    .flatMap(({ servers = {} }) => Object.entries(servers))
    .map(([name, server]) => {
      const routes = (): OpenWire[] => [(events) => openInProcess(server, events)];
      return {
        name,
        builtFrom: server,
        open: (_, context) => withHealth(context, (own) => mcpSource({ name, isRemote: false, routes }, own)),
      };
    });

function openInProcess(server: InProcessServer, events: WireEvents): Wire {
  let isOpen = true;
  // Messages cross as JSON, so that neither side sees the other's objects, or values that JSON lacks.
  const transport: ServerTransport = {
    start: async () => {},
    send: async (message) => events.onMessage(parseJson(stringifyJson(message))),
    async close() {
      if (!isOpen) return;
      isOpen = false;
      transport.onclose?.();
      events.onEnd("has closed");
    },
  };
  const connected = server.connect(transport);
  return {
    isStreamableHttp: false,
    async send(message) {
      await connected.catch((error: unknown) => {
        throw notRun(`could not be connected: ${messageOf(error)}`, error);
      });
      transport.onmessage?.(parseJson(stringifyJson(message)));
    },
    close: () => transport.close(),
  };
}
