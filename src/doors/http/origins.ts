import type { IncomingMessage, ServerResponse } from "node:http";
import {
  localhostAllowedHostnames,
  validateHostHeader,
  validateOriginHeader,
} from "@modelcontextprotocol/server";
import type { HttpSettings } from "../../core/settings.ts";
import { clip } from "../../platform/text.ts";
import { urlHost } from "./address.ts";
import { Refusal } from "./refusal.ts";

const SHOWN_CHARS = 100;

/** Keeps a web page from reaching the gateway under the page's own name, which is DNS rebinding. */
export function checkHost(request: IncomingMessage, boundName: string, http: HttpSettings): void {
  const { host = "" } = request.headers;
  const addresses = [boundName, request.socket.localAddress ?? boundName].map(urlHost);
  if (!validateHostHeader(host, [...ownNames(http), ...addresses, ...http.allowedHosts.map(hostnameOf)]).ok) {
    const advice = `If that is its name, add it to "http.allowedHosts".`;
    throw new Refusal(403, `The gateway does not answer to the host "${clip(host, SHOWN_CHARS)}". ${advice}`);
  }
}

/** Keeps a web page from reaching the gateway through its visitor's browser. */
export function checkOrigin({ headers: { origin = "" } }: IncomingMessage, http: HttpSettings): void {
  if (!validateOriginHeader(origin, ownNames(http)).ok && !isListed(origin, http)) {
    const advice = `To let it, add it to "http.allowedOrigins".`;
    throw new Refusal(403, `A page at "${clip(origin, SHOWN_CHARS)}" may not use the gateway. ${advice}`);
  }
}

/** Lets the pages in `allowedOrigins`, and no others, read replies. It returns the reply to a preflight request. */
export function shareWithPage(
  request: IncomingMessage,
  response: ServerResponse,
  http: HttpSettings,
): Response | undefined {
  const { origin, "access-control-request-headers": wanted = "" } = request.headers;
  if (!origin || !isListed(origin, http)) return undefined;
  response.setHeader("access-control-allow-origin", origin);
  response.setHeader("access-control-expose-headers", "www-authenticate, retry-after");
  response.setHeader("vary", "origin");
  if (request.method !== "OPTIONS") return undefined;
  const headers = { "access-control-allow-methods": "GET, POST", "access-control-allow-headers": wanted };
  return new Response(null, { status: 204, headers });
}

/** An item with a scheme is one exact origin. A bare name stands for all of its schemes and ports. */
function isListed(origin: string, { allowedOrigins }: HttpSettings): boolean {
  return allowedOrigins.some((listed) =>
    listed.includes("://")
      ? listed.replace(/\/$/, "").toLowerCase() === origin.toLowerCase()
      : validateOriginHeader(origin, [listed]).ok,
  );
}

function ownNames({ publicUrl }: HttpSettings): string[] {
  return [...localhostAllowedHostnames(), ...(publicUrl ? [hostnameOf(publicUrl)] : [])];
}

function hostnameOf(listed: string): string {
  const url = listed.includes("://") ? listed : `http://${urlHost(listed)}`;
  return URL.canParse(url) ? new URL(url).hostname : listed;
}
