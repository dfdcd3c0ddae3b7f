import type { IncomingMessage } from "node:http";
import { isDeepStrictEqual } from "node:util";
import { entryOf, remembered } from "../../platform/maps.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { sha256 } from "../../platform/digest.ts";
import type { HttpSettings } from "../../core/settings.ts";
import type { Access } from "./access.ts";
import type { JwtVerifier } from "./jwt.ts";
import { Refusal } from "./refusal.ts";
import { MCP_PATH } from "./address.ts";

export const METADATA_PATH = "/.well-known/oauth-protected-resource";
const UNKNOWN_TOKEN = "This token is not known. Ask the gateway's operator for one.";
const NAME_TAKEN =
  "Another caller of this gateway has your name. Please ask the gateway's operator, whose log has the cause.";

/** Digests are compared instead of tokens, so that the time that a comparison takes reveals nothing. */
const digestsOf = remembered((tokens: Record<string, string>) =>
  Object.entries(tokens).map(([name, token]) => ({ name, digest: sha256(token) })),
);

/** Names callers by their tokens. It reads the current settings each time, so an edit revokes a token at once. */
export class Identities {
  readonly access: Access;
  readonly #gateway: Gateway;
  readonly #verifiers = new Map<string, Promise<JwtVerifier>>();

  constructor(gateway: Gateway, access: Access) {
    this.#gateway = gateway;
    this.access = access;
  }

  get isRequired(): boolean {
    return this.access.isRequired;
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
    // A token with no dot is no JWT, so its holder must not be told to sign in at the provider.
    if (!owner && !token.includes(".")) throw new Refusal(401, UNKNOWN_TOKEN);
    if (!owner) return this.ofJwt(token);
    this.access.check(owner.name);
    return owner.name;
  }

  async ofJwt(token: string): Promise<string> {
    const { jwt } = this.#gateway.settings.http;
    const name = await (await this.verifier()).verify(token);
    const { iat } = (await import("jose")).decodeJwt(token);
    return this.admit(name, iat, jwt);
  }

  /** Lets in a name for which the provider of `jwt` vouched at the time `iat`, in seconds since 1970. */
  async admit(name: string, iat: number | undefined, jwt: HttpSettings["jwt"]): Promise<string> {
    const removedAt = await this.access.removedAt(name);
    const { tokens, jwt: current } = this.#gateway.settings.http;
    if (!isDeepStrictEqual(jwt, current))
      throw new Refusal(401, "The gateway's settings changed while this token was checked. Try again.");
    // A user who can choose their name at the provider must not get a named token's sessions and policy.
    if (Object.hasOwn(tokens, name) || this.#gateway.config.heldNames?.includes(name)) {
      const cause =
        'The name that the provider gave belongs to a caller in "http.tokens". Rename that caller.';
      this.#gateway.log("warning", `A sign-in was refused. ${cause}`, { caller: name });
      throw new Refusal(403, NAME_TAKEN);
    }
    if (removedAt !== undefined && (iat ?? 0) * 1000 <= removedAt) {
      const why = iat ? "was issued before the" : 'has no "iat" claim to show that it was issued after the';
      throw new Refusal(
        401,
        `This token is not accepted: it ${why} operator removed your access. Sign in again.`,
      );
    }
    this.access.check(name);
    return name;
  }

  async verifier(): Promise<JwtVerifier> {
    const { settings, log } = this.#gateway;
    const { jwt } = settings.http;
    if (!jwt) throw new Refusal(401, UNKNOWN_TOKEN);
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
