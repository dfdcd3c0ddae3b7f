import type {
  OAuthClientInformationMixed,
  OAuthClientMetadata,
  OAuthClientProvider,
  OAuthDiscoveryState,
  OAuthTokens,
} from "@modelcontextprotocol/client";
import { expiryOf } from "./tokens.ts";
import type { Grant } from "./store.ts";

/** What the SDK's OAuth flow keeps during one login. Nothing is stored until the login has worked. */
export class Attempt implements OAuthClientProvider {
  readonly redirectUrl: string;
  readonly clientMetadata: OAuthClientMetadata;
  readonly sdkLogger = {};
  /** Left out for a client that the entry names, so that the SDK never registers another in its place. */
  readonly saveClientInformation?: (client: OAuthClientInformationMixed) => void;
  authorizationUrl: URL | undefined;
  grant: Grant | undefined;
  readonly #state: string;
  readonly #configured: OAuthClientInformationMixed | undefined;
  #registered: OAuthClientInformationMixed | undefined;
  #discovery: OAuthDiscoveryState | undefined;
  #verifier = "";

  constructor(redirectUrl: string, state: string, configured: OAuthClientInformationMixed | undefined) {
    this.redirectUrl = redirectUrl;
    this.clientMetadata = { client_name: "codemode", redirect_uris: [redirectUrl], response_types: ["code"] };
    this.#state = state;
    this.#configured = configured;
    if (!configured) this.saveClientInformation = (client) => void (this.#registered = client);
  }

  state(): string {
    return this.#state;
  }

  clientInformation(): OAuthClientInformationMixed | undefined {
    return this.#configured ?? this.#registered;
  }

  discoveryState(): OAuthDiscoveryState | undefined {
    return this.#discovery;
  }

  saveDiscoveryState(discovery: OAuthDiscoveryState): void {
    this.#discovery = discovery;
  }

  codeVerifier(): string {
    return this.#verifier;
  }

  saveCodeVerifier(verifier: string): void {
    this.#verifier = verifier;
  }

  redirectToAuthorization(url: URL): void {
    this.authorizationUrl = url;
  }

  tokens(): undefined {
    return undefined;
  }

  saveTokens(tokens: OAuthTokens): void {
    const discovery = this.#discovery;
    this.grant = discovery && {
      issuer: discovery.authorizationServerMetadata?.issuer ?? discovery.authorizationServerUrl,
      discovery,
      client: this.#registered,
      tokens,
      expiresAt: expiryOf(tokens),
      scope: tokens.scope ?? this.authorizationUrl?.searchParams.get("scope") ?? undefined,
    };
  }
}
