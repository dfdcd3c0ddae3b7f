import { healthAfter, isFailure, prevailing, type Use } from "../../core/health.ts";
import { healthOf } from "../../core/source-health.ts";
import type { ToolSource } from "../../core/source.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { HealthView } from "./views.ts";

/** A source's health for the viewer. One that nobody has needed yet is started, so that its state and tools are known. */
export async function healthViewOf(gateway: Gateway, source: ToolSource): Promise<HealthView> {
  const { last: own, key, needsAccount } = (await source.lastUses?.()) ?? {};
  if (needsAccount && !isFailure(own)) return { state: "needs your account" };
  const stored = await source.storedFailure?.();
  const doesStoredPrevail = stored !== undefined && (own === undefined || prevailing(stored, own) === stored);
  // `codemode console` makes no calls. The gateways of its user's hosts do, so their failures count there too.
  const isConsoleCommand = gateway.ownConsoleUrl === undefined;
  const shown = isConsoleCommand && stored ? prevailing(stored, own ?? stored) : own;
  if (shouldStart(source, shown)) source.load({ background: true }).catch(() => {});

  // A call may also fail before it reaches the server, as when the gateway has no room for another connection.
  const status = source.status();
  const hasFailedEarly = status.state === "failed" && status.needsAccount === false && !isFailure(shown);
  const hasFailedElsewhere = stored && (isConsoleCommand || doesStoredPrevail) && stored.at !== shown?.at;
  return {
    ...healthOf(source, hasFailedEarly ? undefined : shown),
    ...(isConsoleCommand && shown && { by: shown === stored ? "a gateway" : "this console" }),
    ...(hasFailedElsewhere && { elsewhere: healthAfter(stored) }),
    mayCheck: source.probe !== undefined && !needsAccount,
    isOwnKeyRefused: key?.state === "refused",
  };
}

/** A server that is down is tried again only when someone asks for that, so that looking does not erase the failure. */
function shouldStart(source: ToolSource, last: Use | undefined): boolean {
  const status = source.status();
  const isClosed = status.state === "idle" || (status.state === "failed" && status.needsAccount === true);
  const isKnown = last !== undefined && source.listing() !== undefined;
  return isClosed && !isFailure(last) && !isKnown;
}
