import type { IncomingMessage } from "node:http";
import type { HttpSettings } from "../../core/settings.ts";
import { Refusal } from "./refusal.ts";

export const MCP_PATH = "/mcp";
export const CONSOLE_PATH = "/console";
export const METADATA_PATH = "/.well-known/oauth-protected-resource";

/** Tells a host where its user signs in (RFC 9728). */
export function resourceMetadata(request: IncomingMessage, http: HttpSettings): object {
  if (!http.jwt) {
    throw new Refusal(404, "This gateway has no sign-in. Ask its operator for a bearer token.");
  }
  return {
    resource: resourceUrl(request, http).href,
    resource_name: "codemode",
    authorization_servers: [http.jwt.issuer],
    bearer_methods_supported: ["header"],
  };
}

/** The `WWW-Authenticate` header of a 401. */
export function challenge(request: IncomingMessage, http: HttpSettings): string {
  const { origin, pathname } = resourceUrl(request, http);
  const parts = [
    'realm="codemode"',
    request.headers.authorization && 'error="invalid_token"',
    http.jwt && `resource_metadata="${origin}${METADATA_PATH}${pathname.replace(/\/$/, "")}"`,
  ];
  return `Bearer ${parts.filter(Boolean).join(", ")}`;
}

/** The console stands beside the MCP endpoint, under any prefix that a proxy adds. */
export function consoleUrlOf(origin: string, { publicUrl }: Partial<HttpSettings>): string {
  return new URL(`.${CONSOLE_PATH}`, publicUrl?.replace(/\/mcp\/$/, "/mcp") ?? origin).href;
}

/** The Host header can be trusted here, because `checkHost` has accepted it. */
function resourceUrl(request: IncomingMessage, { publicUrl }: HttpSettings): URL {
  return publicUrl ? new URL(publicUrl) : new URL(MCP_PATH, `http://${request.headers.host}`);
}
