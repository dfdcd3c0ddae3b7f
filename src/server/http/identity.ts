import { createHash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { HttpSettings } from "../../core/settings.ts";
import type { Gateway } from "../../gateway.ts";
import { hasAuthentication } from "./checks.ts";
import type { JwtVerifier } from "./jwt.ts";
import { Refusal } from "./refusal.ts";
import { challenge } from "./resource.ts";

/** Knows callers by their bearer tokens. It follows config edits, so a token can be revoked in place. */
export class Identities {
  readonly #gateway: Gateway;
  #settings: HttpSettings | undefined;
  /** By the token's digest, so that the time of a look-up tells nothing about a token. */
  #names = new Map<string, string[]>();
  #verifier: { key: string; loading: Promise<JwtVerifier> } | undefined;
  /** Never unset: an edit that takes out the last token must not open the door. */
  #isRequired = false;

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
    this.#current();
  }

  /** The caller's name. A gateway without authentication has one caller, who has none. */
  async identify(request: IncomingMessage): Promise<string | undefined> {
    const http = this.#current();
    if (!this.#isRequired) return undefined;
    const refusal = (message: string): Refusal =>
      new Refusal(401, message, { "www-authenticate": challenge(request, http) });

    const token = /^bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    if (token === undefined) throw refusal('This gateway needs the header "Authorization: Bearer <token>".');
    const [name, other] = this.#names.get(digestOf(token)) ?? [];
    if (other !== undefined) throw refusal("Two callers have this token. Ask the operator for your own.");
    if (name !== undefined) return name;
    if (!http.jwt) throw refusal("This token is not known. Ask the gateway's operator for one.");

    const verdict = await (await this.#verifierFor(http.jwt)).verify(token);
    if ("problem" in verdict) throw refusal(`This token is not accepted: ${verdict.problem}. Sign in again.`);
    // Whoever can choose their name at the provider must not get a named token's sessions and policy.
    if (Object.hasOwn(http.tokens, verdict.name)) {
      throw new Refusal(
        403,
        `Your name belongs to a caller in "http.tokens". Ask the operator to rename it.`,
      );
    }
    return verdict.name;
  }

  #current(): HttpSettings {
    const { http } = this.#gateway.settings;
    if (http === this.#settings) return http;
    this.#settings = http;
    this.#isRequired ||= hasAuthentication(http);
    this.#names = new Map();
    for (const [name, token] of Object.entries(http.tokens)) {
      const digest = digestOf(token);
      this.#names.set(digest, [...(this.#names.get(digest) ?? []), name]);
    }
    return http;
  }

  #verifierFor(jwt: NonNullable<HttpSettings["jwt"]>): Promise<JwtVerifier> {
    const key = JSON.stringify(jwt);
    if (this.#verifier?.key !== key) {
      const loading = import("./jwt.ts").then(({ JwtVerifier }) => new JwtVerifier(jwt, this.#gateway.log));
      this.#verifier = { key, loading };
    }
    return this.#verifier.loading;
  }
}

function digestOf(token: string): string {
  return createHash("sha256").update(token).digest("base64");
}
