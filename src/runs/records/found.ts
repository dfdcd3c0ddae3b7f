import type { CallRecord } from "../../core/calls.ts";
import type { WriteFacts } from "../../core/plan.ts";
import type { Tool, ToolResult } from "../../core/source.ts";
import type { JsonObject } from "../../platform/json.ts";

/** The record that a write is about, as the run last read it. */
export interface Found {
  /** The row of that read. */
  row: CallRecord;
  /** The read's tool, arguments and result. A replayed row lacks the schema, and a full journal drops the other two. */
  tool: Tool;
  args: JsonObject;
  result: ToolResult;
  isListed: boolean;
  /** A text, such as a file's, stands under `content`. */
  record: JsonObject;
  /** Equal for two writes to the same record, even by different tools. */
  key: string;
  /** The id that the write gives. */
  id: string;
  /** Set where the run has sent a write to this record since the read. */
  isWritten: boolean;
  /** The same record in a fresh result of that read. Each result is searched only once. */
  findIn(result: ToolResult): JsonObject | undefined;
  /** What the write would be shown with, if the record were as this one is. */
  factsIn(record: JsonObject): WriteFacts;
}
