import { messageOf } from "../core/errors.ts";
import { parseJson, stringifyJson } from "../core/json.ts";
import type { ToolSource } from "../core/source.ts";
import { type Channel, ChannelError, type ChannelEvents } from "./channel.ts";
import type { UpstreamOptions } from "./options.ts";
import { McpSource } from "./source.ts";

/** What both lines of the SDK expect of a transport. */
interface ServerTransport {
  start(): Promise<void>;
  send(message: unknown): Promise<void>;
  close(): Promise<void>;
  onmessage?(message: unknown): void;
  onclose?(): void;
}

/** An `McpServer` or `Server` of either SDK line. */
export interface InProcessServer {
  connect(transport: ServerTransport): Promise<void>;
}

/** A server object in the gateway's own process, as an upstream. */
export function inProcessUpstream(
  name: string,
  server: InProcessServer,
  options: UpstreamOptions,
): ToolSource {
  return new McpSource({ name, isRemote: false }, () => [(events) => openInProcess(server, events)], options);
}

function openInProcess(server: InProcessServer, events: ChannelEvents): Channel {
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
        throw new ChannelError(`could not be connected: ${messageOf(error)}`, { mayHaveRun: false });
      });
      transport.onmessage?.(parseJson(stringifyJson(message)));
    },
    close: () => transport.close(),
  };
}
