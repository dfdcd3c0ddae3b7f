// A login's two halves: before the user visits the login page, and after. Another process may do the second.
// Nothing is stored as a login until both have worked.
import {
  auth,
  AuthorizationServerMismatchError,
  computeScopeUnion,
  IssuerMismatchError,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
  RegistrationRejectedError,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Login, Tokens } from "../../core/login.ts";
import { endpointOf, type Remote } from "../../core/remote.ts";
import { masker } from "../../platform/mask.ts";
import { clip } from "../../platform/text.ts";
import { discover, issuerFetch, issuerOf, resourceHook } from "./issuer.ts";
import { configuredClient, expiryOf } from "./refresh.ts";

export const LOGIN_MINUTES = 10;
const REASON_CHARS = 400;

/** What must last while the user is at the login page. */
export interface Attempt {
  redirectUrl: string;
  state: string;
  registered?: OAuthClientInformationMixed;
  discovery?: OAuthDiscoveryState;
  verifier?: string;
  /** The issuer that the entry's client secret was first used with. It goes to no other. */
  issuer?: string;
  scope?: string;
  page?: string;
}

/** Gives the page that the user must visit. */
export async function beginLogin(
  remote: Remote,
  { grant, challenge }: Login,
  attempt: Attempt,
): Promise<URL> {
  const metadataUrl = challenge?.resourceMetadataUrl ?? grant?.discovery.resourceMetadataUrl;
  attempt.issuer = grant?.issuer;
  attempt.discovery = await discover(remote, metadataUrl);
  attempt.scope =
    remote.transport.oauth?.scopes?.join(" ") ?? computeScopeUnion(grant?.scope, challenge?.scope);
  await authorize(remote, attempt);
  if (!/^https?:/.test(attempt.page ?? "")) throw new Error("its login page is not a web address");
  return new URL(attempt.page!);
}

/** `query` is that of the address with which the browser came back. */
export async function completeLogin(
  remote: Remote,
  attempt: Attempt,
  query: URLSearchParams,
): Promise<Tokens> {
  if (query.get("state") !== attempt.state) {
    throw new Error("that address is not from this login. Start again, and paste the whole address");
  }
  const iss = query.get("iss") ?? undefined;
  const metadata = attempt.discovery?.authorizationServerMetadata;
  // The issuer is checked first, so that an error in a forged query is never shown.
  validateAuthorizationResponseIssuer({
    iss,
    expectedIssuer: metadata?.issuer,
    issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
  });
  const authorizationCode = query.get("code");
  const tokens = authorizationCode && (await authorize(remote, attempt, { authorizationCode, iss }));
  const { discovery, registered: client, page = "about:" } = attempt;
  if (!tokens || !discovery)
    throw new Error(
      `it was refused (${query.get("error_description") ?? query.get("error") ?? "no reason given"})`,
    );
  const scope = tokens.scope ?? new URL(page).searchParams.get("scope") ?? undefined;
  return { issuer: issuerOf(discovery), discovery, client, tokens, expiresAt: expiryOf(tokens), scope };
}

/** Runs the SDK's flow, which keeps what it learns in `attempt`. With a code, it gives the tokens. */
async function authorize(
  remote: Remote,
  attempt: Attempt,
  code?: { authorizationCode: string; iss?: string },
): Promise<OAuthTokens | undefined> {
  const { redirectUrl, state, issuer, scope, discovery } = attempt;
  const configured = configuredClient(remote);
  const offered = discovery?.authorizationServerMetadata?.scopes_supported ?? [];
  // Both grants are registered anyway. Naming them also makes the SDK add `offline_access` to the scopes.
  const refreshable = !remote.transport.oauth?.scopes && {
    grant_types: ["authorization_code", "refresh_token"],
    // The SDK uses this where nobody has named any scope.
    scope: offered.find((name) => name === "offline_access"),
  };
  let issued: OAuthTokens | undefined;
  const provider: OAuthClientProvider & { sdkLogger: object } = {
    redirectUrl,
    clientMetadata: {
      client_name: "codemode",
      redirect_uris: [redirectUrl],
      response_types: ["code"],
      ...refreshable,
    },
    sdkLogger: {},
    validateResourceURL: resourceHook(remote),
    state: () => state,
    clientInformation: () => (configured ? { ...configured, issuer } : attempt.registered),
    // It is left out for a client that the entry names, so that the SDK never registers another in its place.
    saveClientInformation: configured ? undefined : (client) => void (attempt.registered = client),
    discoveryState: () => attempt.discovery,
    saveDiscoveryState: (found) => void (attempt.discovery = found),
    codeVerifier: () => attempt.verifier ?? "",
    saveCodeVerifier: (verifier) => void (attempt.verifier = verifier),
    redirectToAuthorization: (url) => void (attempt.page = url.href),
    tokens: () => undefined,
    saveTokens: (tokens) => void (issued = tokens),
  };
  await auth(provider, { serverUrl: endpointOf(remote), scope, fetchFn: issuerFetch, ...code });
  return issued;
}

export function loginFailure(
  remote: Remote,
  error: unknown,
  attempt: Attempt,
  secrets: string[],
): CodemodeError {
  const reason = `The login to "${remote.name}" failed: ${reasonOf(error, remote, attempt)}`;
  const masked = masker(secrets)(reason);
  // A cause that quotes a secret is left out.
  return new CodemodeError("upstream", masked, {}, masked === reason ? { cause: error } : {});
}

function reasonOf(error: unknown, remote: Remote, attempt: Attempt): string {
  const advice = setupAdvice(error, remote, attempt);
  if (error instanceof AuthorizationServerMismatchError)
    return `the server now names another issuer. ${advice}`;
  const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
  const reason = `${clip(messageOf(error), REASON_CHARS).replace(/\.$/, "")}${cause}.`;
  return advice ? `${reason} ${advice}` : reason;
}

/** The next step after a failed login, where only the owner of the config can take it. */
export function setupAdvice(error: unknown, remote: Remote, attempt: Attempt): string | undefined {
  if (error instanceof AuthorizationServerMismatchError)
    return "If you expected that, run `codemode logout` for it first.";
  const metadata = attempt.discovery?.authorizationServerMetadata;
  const hasClient = configuredClient(remote) ?? attempt.registered;
  if (
    (metadata && !metadata.registration_endpoint && !hasClient) ||
    error instanceof RegistrationRejectedError
  )
    return `If the server has OAuth, register a client with it and put that in the entry's "oauth.clientId".`;
  if (error instanceof IssuerMismatchError)
    return `If you trust that issuer, put it in the entry's "oauth.issuer".`;
  return undefined;
}
