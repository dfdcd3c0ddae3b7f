import type { JsonObject } from "../platform/json.ts";
import type { Route } from "./questions.ts";
import type { CallState, Decision, ScriptMark } from "./calls.ts";

/** What each of a call's lines says. `by`, `route` and `reason` are set where a person decided. */
interface CallFacts extends Pick<Decision, "by" | "route" | "reason"> {
  tool: string;
  arguments?: JsonObject;
  isWrite?: boolean;
  /** For a read that a plan made again, the number of the call that it checks. */
  checks?: number;
  script?: ScriptMark;
}

export type AuditEvent =
  | { event: "start"; session: string; code: string; retries?: string }
  /** A write is on record before it leaves, in case the gateway does not live to see it end. */
  | (CallFacts & { event: "send"; call: number; decision: Decision["verdict"] })
  | (CallFacts & {
      event: "call";
      call?: number;
      decision: Decision["verdict"] | "replayed";
      state?: CallState;
      ms?: number;
      bytes?: number;
      error?: string;
    })
  | { event: "answer"; subject: string; isAccepted: boolean; by?: string; route?: Route }
  | { event: "stop"; by: string; route: "console" | "runs" }
  | { event: "end"; outcome: string; ms: number; calls: number; error?: string };
