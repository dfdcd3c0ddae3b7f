// What OpenAPI and GraphQL each export for an API source.
import type { ApiConfig } from "../../core/config.ts";
import type { JsonObject } from "../../platform/json.ts";
import type { CallContext, Tool, ToolResult } from "../../core/source.ts";
import type { ApiClient } from "./client.ts";
import type { Reader } from "./reader.ts";

export interface Dialect<Compiled> {
  /** Turns a description into plain data, which is cached. It must hold no credential. */
  compile(reader: Reader, api: ApiConfig): Promise<Compiled>;
  offer(compiled: Compiled, client: ApiClient): Offer | Promise<Offer>;
}

export interface Offer {
  operations: Operation[];
  /** Why an operation has no tool, by its name. */
  refused: Record<string, string>;
  instructions?: string;
}

export interface Operation {
  tool: Tool;
  /** `isRead` goes by the entry's `readOnly` too. */
  call(args: JsonObject, context: CallContext, isRead: boolean): Promise<ToolResult>;
}
