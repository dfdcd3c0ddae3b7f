// OpenID Connect's code flow with PKCE. The browser keeps the state, the nonce and the verifier, so the sign-in can be
// completed only by the browser that began it, on any replica, and a stranger's request stores nothing.
import * as openid from "openid-client";
import type { HttpSettings } from "../../core/settings.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { type JsonObject, stringOf } from "../../platform/json.ts";
import { isSafeKeySource } from "../../core/http-faults.ts";
import type { Identities } from "../http/identity.ts";
import { type JwtVerifier, UNVERIFIED } from "../http/jwt.ts";
import { PROVIDER_TIMEOUT_SECONDS, providerFetch } from "../http/provider.ts";
import { Refusal } from "../http/refusal.ts";
import { failedAtProvider, type Step, turnedAway } from "./oidc-faults.ts";
import { secret } from "./secret.ts";

const GOOGLE = "https://accounts.google.com";
/** A token's times are whole seconds, and the clocks of replicas differ a little. */
const SLACK_SECONDS = 5;

type Client = NonNullable<HttpSettings["oidc"]>;

/** What the browser keeps while it is at the provider. */
interface Begun {
  state: string;
  nonce: string;
  verifier: string;
  /** When the provider was told to ask who the visitor is, if it was. */
  askedAt?: number;
}

/** A visitor's sign-in takes two requests, `begin` and `complete`. Each gets a new object. */
export class OidcSignIn {
  readonly #gateway: Gateway;
  readonly #identities: Identities;
  readonly #jwts: JwtVerifier;
  readonly #client: Client;

  constructor(gateway: Gateway, identities: Identities, jwts: JwtVerifier, client: Client) {
    this.#gateway = gateway;
    this.#identities = identities;
    this.#jwts = jwts;
    this.#client = client;
  }

  /** With `mustAsk`, the provider may not let the visitor in as whoever it knows this browser as. */
  async begin(redirectUrl: string, mustAsk: boolean): Promise<{ page: string; begun: Begun }> {
    const begun = {
      state: secret(),
      nonce: secret(),
      verifier: secret(),
      askedAt: mustAsk ? Date.now() : undefined,
    };
    const provider = await this.#step("discovery", () => this.#configuration());
    const page = openid.buildAuthorizationUrl(provider, {
      redirect_uri: redirectUrl,
      scope: "openid profile email",
      state: begun.state,
      nonce: begun.nonce,
      code_challenge: await openid.calculatePKCECodeChallenge(begun.verifier),
      code_challenge_method: "S256",
      ...(mustAsk && askingAgain(provider.serverMetadata().issuer)),
    });
    return { page: page.href, begun };
  }

  /** The name of the caller whom the provider has sent back to `address`. `begun` is from their browser. */
  async complete(address: URL, { state, nonce, verifier, askedAt }: JsonObject): Promise<string> {
    if (![state, nonce, verifier].every(stringOf) || address.searchParams.get("state") !== state)
      throw new Refusal(401, "This sign-in was not begun here. Try again.");
    const provider = await this.#step("discovery", () => this.#configuration());
    const tokens = await this.#step(address.searchParams.has("error") ? "login" : "token", () =>
      openid.authorizationCodeGrant(provider, address, {
        expectedState: stringOf(state),
        expectedNonce: stringOf(nonce),
        pkceCodeVerifier: stringOf(verifier),
      }),
    );
    // The library checks the claims. The signature is checked with the same keys as hosts' tokens are.
    await this.#step("signature", () => this.#jwts.claimsOf(tokens.id_token!, this.#client.clientId));
    const claims = tokens.claims()!;
    // Google has asked which account to use, which is no new login.
    if (typeof askedAt === "number" && claims.iss !== GOOGLE && isLoginBefore(claims, askedAt))
      throw turnedAway(this.#gateway, "not asked");
    const hasMore = this.#needsUserinfo(claims) && provider.serverMetadata().userinfo_endpoint;
    const userinfo = hasMore
      ? await this.#step("userinfo", () => openid.fetchUserInfo(provider, tokens.access_token, claims.sub))
      : {};
    return this.#callerIn(claims, userinfo);
  }

  /** Some providers give an address only at userinfo, and some give only there whether it is verified. */
  #needsUserinfo(claims: openid.IDToken): boolean {
    if (this.#jwts.nameIn(claims) === undefined) return true;
    return this.#jwts.callerClaim === "email" && claims.email_verified === undefined;
  }

  async #callerIn(claims: openid.IDToken, userinfo: Record<string, unknown>): Promise<string> {
    const name = this.#jwts.nameIn(claims) ?? this.#jwts.nameIn(userinfo);
    if (name === undefined) throw turnedAway(this.#gateway, "no name");
    // Where the ID token and userinfo disagree, a mark of "not verified" in either one counts.
    const views = [
      { ...userinfo, ...claims },
      { ...claims, ...userinfo },
    ];
    if (views.some((view) => this.#jwts.isUnverified(view))) throw new Refusal(403, UNVERIFIED);
    return this.#identities.admit(name, claims.iat, this.#jwts.settings);
  }

  async #configuration(): Promise<openid.Configuration> {
    const metadata = await this.#jwts.metadata();
    if (!isSafeKeySource(metadata.authorization_endpoint ?? ""))
      throw new Error("its metadata names no https:// page to sign in at");
    const { clientId, clientSecret } = this.#client;
    const provider = new openid.Configuration(metadata, clientId, {}, clientAuthOf(metadata, clientSecret));
    provider.timeout = PROVIDER_TIMEOUT_SECONDS;
    provider[openid.customFetch] = providerFetch;
    openid.allowInsecureRequests(provider);
    return provider;
  }

  #step<T>(step: Step, work: () => Promise<T>): Promise<T> {
    return work().catch((error: unknown) => {
      throw failedAtProvider(this.#gateway, step, error);
    });
  }
}

/** Every provider must know `prompt=login`, whereas ending its own session needs an endpoint and a registration. */
function askingAgain(issuer: string): Record<string, string> {
  // Google never asks for a password again, but it can ask which account to use.
  if (issuer === GOOGLE) return { prompt: "select_account" };
  // Any `max_age` makes the ID token say when its user logged in. Some providers ask without end if it is 0.
  return { prompt: "login", max_age: "300" };
}

/** It compares two ages, so the provider's clock need not agree with ours. */
function isLoginBefore({ iat, auth_time: loginSeconds = iat }: openid.IDToken, askedAt: number): boolean {
  return iat - loginSeconds > (Date.now() - askedAt) / 1000 + SLACK_SECONDS;
}

/** How the client proves itself at the token endpoint. */
function clientAuthOf(metadata: openid.ServerMetadata, clientSecret: string | undefined): openid.ClientAuth {
  if (!clientSecret) return openid.None();
  if (metadata.token_endpoint_auth_methods_supported?.includes("client_secret_basic") === false)
    return openid.ClientSecretPost(clientSecret);
  // The library's own also escapes "-", "_" and ".". Most ids hold those, and some providers do not decode them.
  return (_provider, { client_id: id }, body, headers) => {
    body.set("client_id", id);
    headers.set("authorization", `Basic ${btoa([id, clientSecret].map(encodeURIComponent).join(":"))}`);
  };
}
