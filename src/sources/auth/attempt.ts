import type {
  OAuthClientInformationMixed,
  OAuthClientMetadata,
  OAuthClientProvider,
  OAuthDiscoveryState,
  OAuthTokens,
} from "@modelcontextprotocol/client";
import type { Remote } from "../../core/remote.ts";
import { configuredClient, expiryOf } from "./refresh.ts";
import type { Tokens } from "../../core/login.ts";

/** Has the SDK ask for the entry's `resource`, or for none, in place of the one that it discovers. */
export function resourceHook({ transport }: Remote): OAuthClientProvider["validateResourceURL"] {
  const resource = transport.oauth?.resource;
  return resource === undefined ? undefined : async () => (resource ? new URL(resource) : undefined);
}

/** What must last while the user is at the login page. */
export interface Progress {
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

/** What the SDK's OAuth flow keeps during one login. Nothing is stored until the login has worked. */
export class Attempt implements OAuthClientProvider {
  readonly redirectUrl: string;
  readonly clientMetadata: OAuthClientMetadata;
  readonly sdkLogger = {};
  readonly state: () => string;
  readonly clientInformation: () => OAuthClientInformationMixed | undefined;
  /** Left out for a client that the entry names, so that the SDK never registers another in its place. */
  readonly saveClientInformation?: (client: OAuthClientInformationMixed) => void;
  readonly validateResourceURL: OAuthClientProvider["validateResourceURL"];
  readonly progress: Progress;
  issued: Tokens | undefined;

  constructor(remote: Remote, progress: Progress) {
    const { redirectUrl, state, issuer } = progress;
    const client = configuredClient(remote);
    const configured = client && { ...client, issuer };
    this.progress = progress;
    this.redirectUrl = redirectUrl;
    this.clientMetadata = { client_name: "codemode", redirect_uris: [redirectUrl], response_types: ["code"] };
    // Both grants are registered anyway. Naming them here also makes the SDK add `offline_access` to the scopes.
    if (!remote.transport.oauth?.scopes)
      this.clientMetadata.grant_types = ["authorization_code", "refresh_token"];
    this.validateResourceURL = resourceHook(remote);
    this.state = () => state;
    this.clientInformation = () => configured ?? this.progress.registered;
    if (!configured) this.saveClientInformation = (client) => void (this.progress.registered = client);
  }

  discoveryState(): OAuthDiscoveryState | undefined {
    return this.progress.discovery;
  }

  saveDiscoveryState(discovery: OAuthDiscoveryState): void {
    this.progress.discovery = discovery;
    // The SDK uses this where nobody has named any scope.
    if (discovery.authorizationServerMetadata?.scopes_supported?.includes("offline_access")) {
      this.clientMetadata.scope = this.clientMetadata.grant_types && "offline_access";
    }
  }

  codeVerifier(): string {
    return this.progress.verifier ?? "";
  }

  saveCodeVerifier(verifier: string): void {
    this.progress.verifier = verifier;
  }

  redirectToAuthorization(url: URL): void {
    this.progress.page = url.href;
  }

  tokens(): undefined {
    return undefined;
  }

  saveTokens(tokens: OAuthTokens): void {
    const { discovery, page } = this.progress;
    this.issued = discovery && {
      issuer: discovery.authorizationServerMetadata?.issuer ?? discovery.authorizationServerUrl,
      discovery,
      client: this.progress.registered,
      tokens,
      expiresAt: expiryOf(tokens),
      scope: tokens.scope ?? new URL(page ?? "about:").searchParams.get("scope") ?? undefined,
    };
  }
}
