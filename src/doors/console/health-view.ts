import { healthAfter, isDown, latest, type Use } from "../../core/health.ts";
import { healthOf } from "../../core/source-health.ts";
import type { ToolSource } from "../../core/source.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { HealthView } from "./views.ts";

/** How a source stands for the viewer. One that nobody has needed yet is started, so that its state and tools are known. */
export async function healthViewOf(gateway: Gateway, source: ToolSource): Promise<HealthView> {
  const { last: own, key, needsAccount } = (await source.standing?.()) ?? {};
  if (needsAccount && !isFailure(own)) return { state: "needs your account" };
  const stored = await source.storedFailure?.();
  // `codemode console` makes no calls. The gateways of its user's hosts do, so what they have met counts there too.
  const isSingle = gateway.ownConsoleUrl === undefined;
  const shown = isSingle && stored ? latest(stored, own ?? stored) : own;
  if (isDue(source, shown)) source.load({ background: true }).catch(() => {});

  // A call may also fail before it reaches the server, as when the gateway has no room for another connection.
  const status = source.status();
  const isKeptFromServer = status.state === "failed" && status.needsAccount === false && !isFailure(shown);
  const isUnresolved = stored !== undefined && (isSingle || latest(stored, own ?? stored) === stored);
  const isNews = isUnresolved && stored.at !== shown?.at;
  return {
    ...healthOf(source, isKeptFromServer ? undefined : shown),
    ...(isSingle && shown && { by: shown === stored ? "a gateway" : "this console" }),
    ...(isNews && { elsewhere: healthAfter(stored) }),
    mayCheck: source.probe !== undefined && !needsAccount,
    isOwnKeyRefused: key?.state === "refused",
  };
}

/** A server that is down is tried again only when someone asks for that, so that looking does not erase the failure. */
function isDue(source: ToolSource, last: Use | undefined): boolean {
  const status = source.status();
  const isClosed = status.state === "idle" || (status.state === "failed" && status.needsAccount === true);
  return isClosed && !isFailure(last) && !(last && source.listing());
}

function isFailure(use: Use | undefined): boolean {
  return use !== undefined && isDown(use.state);
}
