import {
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type Server,
} from "@modelcontextprotocol/server";
import type { Gateway } from "../../gateway/gateway.ts";
import type { HostLink } from "./host.ts";

const ROOTS_TIMEOUT_MS = 5000;

type RootsRound = (host: HostLink) => InputRequiredResult | undefined;

/**
 * Keeps the gateway's roots in step with the host's. A legacy host is asked after its handshake. A modern
 * one can be asked only in reply to a request: that reply comes from the function that this returns.
 */
export function askForRoots(server: Server, gateway: Gateway): RootsRound {
  let isKnown = false;
  const refresh = (): void => {
    isKnown = false;
    if (!server.getClientCapabilities()?.roots) return;
    const listed = server.listRoots(undefined, { timeout: ROOTS_TIMEOUT_MS });
    gateway.setRoots(listed.then(({ roots }) => roots).catch(() => []));
  };
  server.oninitialized = refresh;
  server.setNotificationHandler("notifications/roots/list_changed", refresh);

  return ({ era, capabilities, mcpReq }) => {
    if (era === "legacy" || !capabilities?.roots) return undefined;
    const response = inputResponse(mcpReq.inputResponses, "roots");
    if (response.kind === "roots") gateway.setRoots(Promise.resolve(response.roots));
    if (isKnown) return undefined;
    isKnown = true;
    return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
  };
}
