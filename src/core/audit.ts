import type { JsonObject } from "../platform/json.ts";
import type { ScriptMark } from "./records.ts";

/** How a call came to be sent, or not. docs/policy.md explains each. */
export type Decision = "allowed" | "approved" | "replayed" | Refusal;
export type Refusal = "limited" | "invalid" | "denied" | "held" | "declined" | "unsent";

export type AuditEvent =
  | { event: "start"; session: string; code: string; retries?: string }
  /** A write is on record before it leaves, in case the gateway does not live to see it end. */
  | {
      event: "send";
      call: number;
      tool: string;
      arguments: JsonObject;
      decision: Decision;
      script?: ScriptMark;
    }
  | {
      event: "call";
      call?: number;
      tool: string;
      arguments?: JsonObject;
      decision: Decision;
      script?: ScriptMark;
      state?: string;
      ms?: number;
      bytes?: number;
      error?: string;
    }
  /** Someone has answered the run's question in the console. `by` is left out for the single user. */
  | { event: "answer"; subject: string; isAccepted: boolean; by?: string }
  | { event: "end"; outcome: string; ms: number; calls: number; error?: string };

export interface Audit {
  /** Why the last events could not be written, with the next step. */
  readonly problem: string | undefined;
  record(run: string, caller: string | undefined, event: AuditEvent): void;
}
