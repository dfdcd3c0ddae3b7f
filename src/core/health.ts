// How a source stands, in the one word that `doctor`, the console and `/healthz/upstreams` all show.
import type { Contact, SourceStatus } from "./source.ts";

export interface Health {
  state: SourceStatus["state"] | Contact["state"];
  reason?: string;
}

/** An API is "ready" to be called once its description is read. People are told what its last request showed. */
export function healthOf(status: SourceStatus): Health {
  if (status.state === "ready") return status.contact ?? { state: "ready" };
  return { state: status.state, reason: status.state === "failed" ? status.reason : undefined };
}

export function isDown(state: string): boolean {
  return ["failed", "not loaded", "unreachable", "refused"].includes(state);
}
