import type { IncomingMessage } from "node:http";
import type { HttpSettings } from "../../core/settings.ts";
import { Refusal } from "./refusal.ts";

export const MCP_PATH = "/mcp";
const METADATA_PATH = "/.well-known/oauth-protected-resource";

/** Hosts look for the metadata with the resource's path after it, and without. */
export function isMetadataPath(path: string): boolean {
  return path === METADATA_PATH || path.startsWith(`${METADATA_PATH}/`);
}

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

/** The Host header has been checked by now. */
function resourceUrl(request: IncomingMessage, { publicUrl }: HttpSettings): URL {
  return publicUrl ? new URL(publicUrl) : new URL(MCP_PATH, `http://${request.headers.host}`);
}
