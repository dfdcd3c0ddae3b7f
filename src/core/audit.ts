import type { JsonObject } from "./json.ts";

/** How a call came to be sent, or not. */
export type Decision = "allowed" | "approved" | "denied" | "declined" | "invalid" | "replayed" | "held";

export type AuditEvent =
  | { event: "start"; session: string; code: string; retries?: string }
  /** A write is on record before it leaves, in case the gateway does not live to see it end. */
  | { event: "send"; call: number; tool: string; arguments: JsonObject; decision: Decision }
  | {
      event: "call";
      call?: number;
      tool: string;
      arguments?: JsonObject;
      decision: Decision;
      state?: string;
      ms?: number;
      bytes?: number;
      error?: string;
    }
  | { event: "end"; outcome: string; ms: number; calls: number; error?: string };

export interface Audit {
  record(run: string, caller: string | undefined, event: AuditEvent): void;
}
