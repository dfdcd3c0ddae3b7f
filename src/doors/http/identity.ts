import type { IncomingMessage } from "node:http";
import { entryOf, remembered } from "../../platform/maps.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { sha256 } from "../../platform/digest.ts";
import { hasAuthentication, type HttpSettings } from "../../core/settings.ts";
import type { JwtVerifier } from "./jwt.ts";
import { Refusal } from "./refusal.ts";
import { MCP_PATH } from "./address.ts";

export const METADATA_PATH = "/.well-known/oauth-protected-resource";

/** Digests are compared instead of tokens, so that the time that a comparison takes reveals nothing. */
const digestsOf = remembered((tokens: Record<string, string>) =>
  Object.entries(tokens).map(([name, token]) => ({ name, digest: sha256(token) })),
);

/** Names callers by their tokens. It reads the current settings each time, so an edit revokes a token at once. */
export class Identities {
  readonly #gateway: Gateway;
  readonly #verifiers = new Map<string, Promise<JwtVerifier>>();
  #isRequired: boolean;

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
    this.#isRequired = hasAuthentication(gateway.settings.http);
  }

  /** This stays true once it is, so that an edit that removes the last token does not let everyone in. */
  get isRequired(): boolean {
    return (this.#isRequired ||= hasAuthentication(this.#gateway.settings.http));
  }

  /** Without authentication there is one caller, who has no name. */
  async ofRequest(request: IncomingMessage): Promise<string | undefined> {
    if (!this.isRequired) return undefined;
    try {
      const token = bearerOf(request.headers.authorization);
      if (token !== undefined) return await this.ofToken(token);
      throw new Refusal(401, 'This gateway needs the header "Authorization: Bearer <token>".');
    } catch (error) {
      if (error instanceof Refusal && error.status === 401)
        error.headers["www-authenticate"] = challenge(request, this.#gateway.settings.http);
      throw error;
    }
  }

  async ofToken(token: string): Promise<string> {
    const given = sha256(token);
    const [owner, other] = digestsOf(this.#gateway.settings.http.tokens).filter(
      ({ digest }) => digest === given,
    );
    if (other) throw new Refusal(401, "Two callers have this token. Ask the operator for your own.");
    return owner ? owner.name : this.ofJwt(token);
  }

  /** `audience` takes the place of the gateway's own, for an ID token. */
  async ofJwt(token: string, audience?: string): Promise<string> {
    const name = await (await this.verifier()).verify(token, audience);
    // A user who can choose their name at the provider must not get a named token's sessions and policy.
    if (!Object.hasOwn(this.#gateway.settings.http.tokens, name)) return name;
    throw new Refusal(403, `Your name belongs to a caller in "http.tokens". Ask the operator to rename it.`);
  }

  async verifier(): Promise<JwtVerifier> {
    const { settings, log } = this.#gateway;
    const { jwt } = settings.http;
    if (!jwt) throw new Refusal(401, "This token is not known. Ask the gateway's operator for one.");
    const load = async (): Promise<JwtVerifier> => new (await import("./jwt.ts")).JwtVerifier(jwt, log);
    return entryOf(this.#verifiers, JSON.stringify(jwt), load);
  }
}

export function bearerOf(authorization = ""): string | undefined {
  return /^bearer +(\S+)$/i.exec(authorization)?.[1];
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
function challenge(request: IncomingMessage, http: HttpSettings): string {
  const { origin, pathname } = resourceUrl(request, http);
  const parts = [
    'realm="codemode"',
    request.headers.authorization && 'error="invalid_token"',
    http.jwt && `resource_metadata="${origin}${METADATA_PATH}${pathname.replace(/\/$/, "")}"`,
  ];
  return `Bearer ${parts.filter(Boolean).join(", ")}`;
}

/** The Host header can be trusted here, because `checkHost` has accepted it. */
function resourceUrl(request: IncomingMessage, { publicUrl }: HttpSettings): URL {
  return publicUrl ? new URL(publicUrl) : new URL(MCP_PATH, `http://${request.headers.host}`);
}
