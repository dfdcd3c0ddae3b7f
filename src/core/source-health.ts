import { type Health, healthAfter, type Use } from "./health.ts";
import type { ToolSource } from "./source.ts";

/** The health of a source after its `last` use. One with no `lastUses` lives in the gateway, and is always ready. */
export function healthOf(source: ToolSource, last: Use | undefined): Health {
  if (last) return healthAfter(last);
  const status = source.status();
  if (status.state === "ready" && source.lastUses) return { state: "idle" };
  return status.state === "failed" ? { state: "failed", reason: status.reason } : { state: status.state };
}

/** Of codemode's own functions, only the one that asks a model can be down. */
export function shownName({ name, role }: ToolSource): string {
  return role === "own" ? `${name}.ask_llm` : name;
}
