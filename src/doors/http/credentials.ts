// A credential is a digest of what lets one caller in: their name with their token, or with the provider of their JWTs.
// Two configs give the same credential only if they let the same person in under the same name.
import type { HttpSettings } from "../../core/settings.ts";
import { sha256 } from "../../platform/digest.ts";

/** The credentials of one config. */
export class Credentials {
  readonly #byName: Map<string, string>;
  /** Stands for all JWTs of the provider, whose callers nobody can list. Each caller's credential starts with it. */
  readonly #provider: string | undefined;
  readonly #ofTokens: Set<string>;
  /** The JWT credentials of the names that have a token. None of them lets anyone in. */
  readonly #shutOut: Set<string>;

  constructor({ tokens, jwt }: HttpSettings) {
    const digestOf = (...parts: string[]): string => sha256(JSON.stringify(parts));
    const provider = jwt && digestOf("jwt", jwt.issuer, jwt.audience, jwt.callerClaim ?? "sub");
    this.#provider = provider;
    this.#byName = new Map(
      Object.entries(tokens).map(([name, token]) => [name, digestOf("token", name, token)]),
    );
    this.#ofTokens = new Set(this.#byName.values());
    this.#shutOut = new Set(provider && Object.keys(tokens).map((name) => ofJwt(provider, name)));
  }

  /** The credentials that this config names: its tokens, its provider, and the JWTs that its tokens' names shut out. */
  get mentioned(): string[] {
    return [...this.#ofTokens, ...this.#shutOut, this.#provider ?? []].flat();
  }

  of(name: string): string | undefined {
    return this.#byName.get(name) ?? (this.#provider && ofJwt(this.#provider, name));
  }

  allows(credential: string): boolean {
    if (this.#ofTokens.has(credential)) return true;
    return providerOf(credential) === this.#provider && !this.#shutOut.has(credential);
  }
}

/** For a JWT's credential, that of its provider. Any other stands for itself. */
export function providerOf(credential: string): string {
  return credential.replace(/ .*/, "");
}

function ofJwt(provider: string, name: string): string {
  return `${provider} ${sha256(name)}`;
}
