// What OpenAPI and GraphQL each make of a compiled description.
import type { JsonObject } from "../../platform/json.ts";
import type { CallContext, Tool, ToolResult } from "../../core/source.ts";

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
