import {
  createRemoteJWKSet,
  customFetch,
  errors,
  type JWTPayload,
  type JWTVerifyGetKey,
  jwtVerify,
} from "jose";
import type { ServerMetadata } from "openid-client";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../core/log.ts";
import type { HttpSettings } from "../../core/settings.ts";
import { discover, providerFault, providerFetch } from "./provider.ts";
import { Refusal } from "./refusal.ts";

type JwtSettings = NonNullable<HttpSettings["jwt"]>;
type Claims = Record<string, unknown>;

const CLOCK_TOLERANCE_SECONDS = 30;
const RETRY_SECONDS = 2;

export const UNVERIFIED =
  "Your identity provider has not verified your address. Verify it there, and sign in again.";

/** The errors of a key look-up that mean that the token is wrong. Any other means that the provider failed. */
const TOKEN_FAULTS = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];

/** Checks the JWTs of one identity provider. jose caches its keys, and fetches them again when they rotate. */
export class JwtVerifier {
  readonly callerClaim: string;
  readonly metadata: () => Promise<ServerMetadata>;
  readonly settings: JwtSettings;
  readonly #log: Log;
  #keys: Promise<JWTVerifyGetKey> | undefined;

  constructor(settings: JwtSettings, log: Log) {
    this.callerClaim = settings.callerClaim ?? "sub";
    this.metadata = restingAfterFailure(() => discover(settings.issuer));
    this.settings = settings;
    this.#log = log;
  }

  /** The name of the token's owner. */
  async verify(token: string): Promise<string> {
    try {
      const claims = await this.claimsOf(token, this.settings.audience);
      const name = this.nameIn(claims);
      if (name === undefined) throw new Error(`it has no "${this.callerClaim}" claim to name the caller`);
      if (!this.isUnverified(claims)) return name;
      throw new Refusal(403, UNVERIFIED);
    } catch (error) {
      // No new sign-in would mend these.
      if (error instanceof Refusal) throw error;
      const problem = error instanceof errors.JWTExpired ? "it has expired" : messageOf(error);
      throw new Refusal(401, `This token is not accepted: ${problem}. Sign in again.`);
    }
  }

  /** Throws unless the provider signed `token` for `audience`, and it has not expired. */
  async claimsOf(token: string, audience: string): Promise<JWTPayload> {
    const { issuer } = this.settings;
    const checks = { issuer, audience, requiredClaims: ["exp"], clockTolerance: CLOCK_TOLERANCE_SECONDS };
    return (await jwtVerify(token, this.#keyFor, checks)).payload;
  }

  nameIn(claims: Claims): string | undefined {
    const name = claims[this.callerClaim];
    return typeof name === "string" && name !== "" ? name : undefined;
  }

  /** Whether the name is an address that its user has only claimed. Such a user could be posing as its owner. */
  isUnverified(claims: Claims): boolean {
    const marks = [claims[`${this.callerClaim}_verified`]];
    // A user's name is often their email address, but `sub` is the provider's own choice. `xms_edov` is Entra's mark.
    if (this.callerClaim !== "sub" && this.nameIn(claims) === claims.email)
      marks.push(claims.email_verified, claims.xms_edov);
    // Some providers send the mark as text.
    return marks.some((mark) => mark === false || mark === "false");
  }

  readonly #keyFor: JWTVerifyGetKey = async (header, token) => {
    try {
      this.#keys ??= this.#findKeys().catch((error: unknown) => {
        this.#keys = undefined;
        throw error;
      });
      const keys = await this.#keys;
      return await keys(header, token);
    } catch (error) {
      if (TOKEN_FAULTS.some((fault) => error instanceof fault)) throw error;
      const { issuer, jwksUrl } = this.settings;
      const advice = jwksUrl
        ? 'Check "http.jwt.jwksUrl".'
        : 'Check "http.jwt.issuer", or set "http.jwt.jwksUrl".';
      this.#log("error", `The keys of ${issuer} cannot be fetched: ${providerFault(error)}. ${advice}`);
      throw new Refusal(503, "The gateway cannot get its identity provider's keys. Try again shortly.", {
        "retry-after": String(RETRY_SECONDS),
      });
    }
  };

  async #findKeys(): Promise<JWTVerifyGetKey> {
    const url = this.settings.jwksUrl ?? (await this.metadata()).jwks_uri;
    if (url === undefined) throw new Error('its metadata has no "jwks_uri"');
    const fetchKeys = async (address: string, request: RequestInit): Promise<Response> => {
      const reply = await providerFetch(address, request);
      if (reply.ok) return reply;
      await reply.body?.cancel();
      throw new Error(`${address} answered with status ${reply.status}`);
    };
    return createRemoteJWKSet(new URL(url), { [customFetch]: restingAfterFailure(fetchKeys) });
  }
}

/** Anyone can send a token, so a provider that is down is not asked again for each. Its last error is repeated. */
function restingAfterFailure<Given extends unknown[], Answer>(
  ask: (...given: Given) => Promise<Answer>,
): (...given: Given) => Promise<Answer> {
  let failure: { error: unknown; atMs: number } | undefined;
  return async (...given) => {
    if (failure && performance.now() - failure.atMs < RETRY_SECONDS * 1000) throw failure.error;
    return ask(...given).catch((error: unknown) => {
      failure = { error, atMs: performance.now() };
      throw error;
    });
  };
}
