import type { IncomingMessage, ServerResponse } from "node:http";
import {
  localhostAllowedHostnames,
  validateHostHeader,
  validateOriginHeader,
} from "@modelcontextprotocol/server";
import type { HttpSettings } from "../../core/settings.ts";
import { clip } from "../../core/text.ts";
import { urlHost } from "./address.ts";
import { Refusal } from "./refusal.ts";

const SHOWN_CHARS = 100;

/** Keeps a web page from reaching the gateway through its visitor's browser, as by DNS rebinding. */
export function checkHostAndOrigin(request: IncomingMessage, boundHost: string, http: HttpSettings): void {
  const { host = "", origin = "" } = request.headers;
  const own = [...localhostAllowedHostnames(), ...(http.publicUrl ? [hostnameOf(http.publicUrl)] : [])];
  const addresses = [boundHost, request.socket.localAddress ?? boundHost].map(urlHost);
  if (!validateHostHeader(host, [...own, ...addresses, ...http.allowedHosts.map(hostnameOf)]).ok) {
    const advice = `If that is its name, add it to "http.allowedHosts".`;
    throw new Refusal(403, `The gateway does not answer to the host "${clip(host, SHOWN_CHARS)}". ${advice}`);
  }
  if (!validateOriginHeader(origin, own).ok && !isListed(origin, http)) {
    const advice = `To let it, add it to "http.allowedOrigins".`;
    throw new Refusal(403, `A page at "${clip(origin, SHOWN_CHARS)}" may not use the gateway. ${advice}`);
  }
}

/** Lets the pages in `allowedOrigins`, and no others, read replies. True if that answered the request. */
export function shareWithPage(
  request: IncomingMessage,
  response: ServerResponse,
  http: HttpSettings,
): boolean {
  const { origin, "access-control-request-headers": wanted = "" } = request.headers;
  if (!origin || !isListed(origin, http)) return false;
  response.setHeader("access-control-allow-origin", origin);
  response.setHeader("access-control-expose-headers", "www-authenticate, retry-after");
  response.setHeader("vary", "origin");
  if (request.method !== "OPTIONS") return false;
  response.writeHead(204, {
    "access-control-allow-methods": "GET, POST",
    "access-control-allow-headers": wanted,
  });
  response.end();
  return true;
}

/** An entry with a scheme is one exact origin. A bare name stands for all of its schemes and ports. */
function isListed(origin: string, { allowedOrigins }: HttpSettings): boolean {
  return allowedOrigins.some((entry) =>
    entry.includes("://")
      ? entry.replace(/\/$/, "").toLowerCase() === origin.toLowerCase()
      : validateOriginHeader(origin, [entry]).ok,
  );
}

function hostnameOf(entry: string): string {
  const url = entry.includes("://") ? entry : `http://${urlHost(entry)}`;
  return URL.canParse(url) ? new URL(url).hostname : entry;
}
