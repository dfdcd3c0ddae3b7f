// Finds a server's authorization server, and talks to it. An entry can say what discovery does not.
import {
  type AuthorizationServerMetadata,
  discoverAuthorizationServerMetadata,
  discoverOAuthServerInfo,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
} from "@modelcontextprotocol/client";
import { type Fetch, proxiedFetch } from "../../platform/fetch.ts";
import { isObject, jsonIn } from "../../platform/json.ts";
import { endpointOf, type Remote } from "../../core/remote.ts";

/** Well under the time after which another process takes over the lock. */
const ISSUER_TIMEOUT_MS = 30_000;

/** For authorization servers, which must never see an entry's headers. It mends the habits that the SDK refuses. */
export const issuerFetch: Fetch = async (url, init) => {
  const response = await proxiedFetch(url, { ...init, signal: AbortSignal.timeout(ISSUER_TIMEOUT_MS) });
  if (response.status !== 200) return response;
  const text = await response.text();
  const reply = jsonIn(text);
  if (init?.method !== "POST") {
    // A web application answers every path with its own page. Discovery must go on to the next address.
    const isMetadata = isObject(reply) && ("issuer" in reply || "resource" in reply);
    return new Response(text, isMetadata ? response : { status: 404 });
  }
  if (!isObject(reply) || !reply.access_token) return new Response(text, response);
  const given = Object.entries(reply).filter(([, value]) => value !== null);
  // Some providers give the scopes as a list.
  const scopes = [reply.scope].flat().filter((name) => typeof name === "string");
  const scope = scopes.length > 0 ? scopes.join(" ") : undefined;
  return Response.json({ token_type: "Bearer", ...Object.fromEntries(given), scope });
};

export async function discover(
  remote: Remote,
  resourceMetadataUrl: string | undefined,
): Promise<OAuthDiscoveryState> {
  const { issuer, authorizationUrl, tokenUrl, grant } = remote.transport.oauth ?? {};
  const isSpelledOut = tokenUrl !== undefined && (authorizationUrl ?? grant) !== undefined;
  const found = await discoverOAuthServerInfo(endpointOf(remote), {
    resourceMetadataUrl: resourceMetadataUrl ? new URL(resourceMetadataUrl) : undefined,
    fetchFn: issuerFetch,
    // The entry's issuer is compared below instead.
    skipIssuerMetadataValidation: issuer !== undefined,
  }).catch((error: unknown): OAuthDiscoveryState => {
    if (!isSpelledOut && !issuer) throw error;
    return { authorizationServerUrl: "" };
  });
  let { authorizationServerUrl, authorizationServerMetadata: metadata } = found;
  if (issuer && metadata?.issuer !== issuer) {
    authorizationServerUrl = issuer;
    metadata = await discoverAuthorizationServerMetadata(issuer, { fetchFn: issuerFetch });
  }
  // What was found about one authorization server says nothing of another that the entry names.
  if (isSpelledOut && !issuer && metadata?.token_endpoint !== tokenUrl) {
    [authorizationServerUrl, metadata] = [new URL(tokenUrl).origin, undefined];
  }
  if (authorizationUrl ?? tokenUrl) {
    const beside = (path: string): string => new URL(path, authorizationServerUrl).href;
    metadata = {
      response_types_supported: ["code"],
      ...metadata,
      issuer: metadata?.issuer ?? authorizationServerUrl,
      authorization_endpoint: authorizationUrl ?? metadata?.authorization_endpoint ?? beside("/authorize"),
      token_endpoint: tokenUrl ?? metadata?.token_endpoint ?? beside("/token"),
    } as AuthorizationServerMetadata;
  }
  return { ...found, resourceMetadataUrl, authorizationServerUrl, authorizationServerMetadata: metadata };
}

export function issuerOf(discovery: OAuthDiscoveryState): string {
  return discovery.authorizationServerMetadata?.issuer ?? discovery.authorizationServerUrl;
}

/** Has the SDK ask for the entry's `resource`, or for none, in place of the one that it discovers. */
export function resourceHook({ transport }: Remote): OAuthClientProvider["validateResourceURL"] {
  const resource = transport.oauth?.resource;
  return resource === undefined ? undefined : async () => (resource ? new URL(resource) : undefined);
}
