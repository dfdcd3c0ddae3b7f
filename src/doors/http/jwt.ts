import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import { messageOf } from "../../platform/errors.ts";
import { isObject, type JsonObject } from "../../platform/json.ts";
import type { Log } from "../../core/log.ts";
import type { HttpSettings } from "../../core/settings.ts";
import { proxiedFetch } from "../../platform/fetch.ts";
import { isSafeKeySource } from "./address.ts";
import { Refusal } from "./refusal.ts";

type JwtSettings = NonNullable<HttpSettings["jwt"]>;

const CLOCK_TOLERANCE_SECONDS = 30;
const FETCH_TIMEOUT_MS = 5000;
/** Anyone can send a token, so a provider that is down is not asked again for each. */
const RETRY_SECONDS = 2;

/** The errors of a key look-up that mean that the token is wrong. Any other means that the provider failed. */
const TOKEN_FAULTS = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];

/** Checks the JWTs of one identity provider. jose caches its keys, and fetches them again when they rotate. */
export class JwtVerifier {
  readonly #settings: JwtSettings;
  readonly #log: Log;
  #keys: Promise<JWTVerifyGetKey> | undefined;
  #failedMs = -Infinity;

  constructor(settings: JwtSettings, log: Log) {
    this.#settings = settings;
    this.#log = log;
  }

  /** The name of the token's owner. */
  async verify(token: string, audience = this.#settings.audience): Promise<string> {
    const { issuer, callerClaim = "sub" } = this.#settings;
    const checks = { issuer, audience, requiredClaims: ["exp"], clockTolerance: CLOCK_TOLERANCE_SECONDS };
    try {
      const name = (await jwtVerify(token, this.#keyFor, checks)).payload[callerClaim];
      if (typeof name === "string" && name !== "") return name;
      throw new Error(`it has no "${callerClaim}" claim to name the caller`);
    } catch (error) {
      // The provider's keys cannot be had, which no new sign-in would mend.
      if (error instanceof Refusal) throw error;
      const problem = error instanceof errors.JWTExpired ? "it has expired" : messageOf(error);
      throw new Refusal(401, `This token is not accepted: ${problem}. Sign in again.`);
    }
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
      this.#log("error", `The keys of ${this.#settings.issuer} cannot be fetched: ${messageOf(error)}`);
      throw new Refusal(503, "The gateway cannot get its identity provider's keys. Try again shortly.", {
        "retry-after": String(RETRY_SECONDS),
      });
    }
  };

  async #findKeys(): Promise<JWTVerifyGetKey> {
    const url = this.#settings.jwksUrl ?? (await this.metadata()).jwks_uri;
    if (!isSafeKeySource(url)) throw new Error(`${url} is not an https:// URL.`);
    return createRemoteJWKSet(new URL(url), { [customFetch]: (each) => this.#fetch(each) });
  }

  /** OpenID Connect puts its well-known path after the issuer's own, and RFC 8414 before it. */
  async metadata(): Promise<JsonObject & { jwks_uri: string }> {
    const { issuer } = this.#settings;
    if (!isSafeKeySource(issuer)) throw new Error(`It is not an https:// URL. Set "http.jwt.jwksUrl".`);
    const { origin, pathname } = new URL(issuer);
    const path = pathname.replace(/\/$/, "");
    const places = [
      `${path}/.well-known/openid-configuration`,
      `/.well-known/oauth-authorization-server${path}`,
    ];
    const replies = await Promise.all(places.map((place) => this.#fetch(origin + place)));
    for (const metadata of await Promise.all(replies.map((reply) => reply.json().catch(() => undefined)))) {
      if (isObject(metadata) && metadata.issuer === issuer && typeof metadata.jwks_uri === "string") {
        // The provider is up, even if it failed at the other place.
        this.#failedMs = -Infinity;
        return { ...metadata, jwks_uri: metadata.jwks_uri };
      }
    }
    throw new Error(`It has no metadata with this "issuer" and a "jwks_uri". Set "http.jwt.jwksUrl".`);
  }

  async #fetch(url: string): Promise<Response> {
    if (performance.now() - this.#failedMs < RETRY_SECONDS * 1000) throw new Error("It failed a moment ago.");
    const signal = AbortSignal.timeout(FETCH_TIMEOUT_MS);
    const reply = await proxiedFetch(url, { signal, redirect: "manual" }).catch((error: Error) => {
      this.#failedMs = performance.now();
      throw error.cause ?? error;
    });
    if (reply.status >= 500) this.#failedMs = performance.now();
    return reply;
  }
}
